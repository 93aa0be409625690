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

Result<HeldImage> build_image(const ImageBuild& build, const Path& scratch) {
    std::optional<Path> program = find_tool("docker");
    if (!program || !output_of({program->str(), "version"})) program = find_tool("podman");
    if (!program)
        return fail("a Dockerfile needs Docker or Podman. Start or install one, or name an image with --image");
    say(fmt::format("building {} with {}; the image is kept for next time", build.dockerfile, program->name()));
    const auto file = scratch / "Dockerfile";
    const auto id = scratch / "id";
    TRY(write_file(file, build.text));
    Strings command{program->str(), "build", "--force-rm", "--file=" + file.str(), "--iidfile=" + id.str()};
    for (const auto& argument : build.arguments) command.push_back("--build-arg=" + argument);
    if (!build.target.empty()) command.push_back("--target=" + build.target);
    command.push_back(build.context.str());
    TRY(output_of(command));
    return HeldImage{*program, std::string(trim(TRY(read_file(id))))};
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
