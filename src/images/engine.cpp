#include "images/engine.hpp"

#include <unistd.h>

#include "base/console.hpp"
#include "base/files.hpp"
#include "images/tools.hpp"

namespace berm::images {

Strings engines_in_use() {
    const auto users = variable_or("XDG_DATA_HOME", Path(environment_variable("HOME")) / ".local/share");
    const auto data = geteuid() == 0 ? Path("/var/lib") : users;
    return exists(data / "containers/storage") ? Strings{"docker", "podman"} : Strings{"docker"};
}

Result<HeldImage> find_held(const std::string& name, const Strings& engines) {
    Error error{fmt::format("`{}` is not on your PATH", engines.front())};
    for (const auto& engine : engines) {
        const auto program = find_tool(engine);
        if (!program) continue;
        const auto id = output_of({program->str(), "image", "inspect", "--format={{.Id}}", name});
        if (id) return HeldImage{*program, std::string(trim(*id))};
        error = id.error();
    }
    return Failure(error);
}

Result<> save_image(const HeldImage& image, const Path& file, Bytes most) {
    const auto program = image.engine.str();
    const auto size =
        parse_unsigned(trim(TRY(output_of({program, "image", "inspect", "--format={{.Size}}", image.id})))).value_or(0);
    if (size > most.count) return Failure(Error{"", too_large});
    Progress progress("copying the image from " + image.engine.name());
    TRY(output_of({program, "save", "--output=" + file.str(), image.id}, [&]() -> Result<> {
        progress.show(size_of(file.parent()).count, size);
        return {};
    }));
    return {};
}

}  // namespace berm::images
