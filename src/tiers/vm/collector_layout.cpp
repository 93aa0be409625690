#include "tiers/vm/collector_layout.hpp"

#include "base/files.hpp"
#include "base/process.hpp"

namespace berm::vm {
namespace {

using namespace confine;
using protocol::GuestMount;

// With this variable, the loader lists a program's libraries and does not run it.
Result<std::vector<Path>> files_needed_by(const Path& git) {
    auto listing = TRY(Capture::start({{git.str()}, {"LD_TRACE_LOADED_OBJECTS=1"}}, TRY(input_of(""))));
    const auto output = TRY(listing.finish()).output;
    std::vector<Path> files{git, "/etc/ld.so.cache"};
    for (const auto line : split(output, '\n')) {
        for (const Path word : split(trim(line), ' ')) {
            if (word.is_absolute() && !contains(files, word)) files.push_back(word);
            // git converts a file's encoding with these.
            if (word.is_absolute() && word.name().starts_with("libc.so")) files.push_back(word.parent() / "gconv");
        }
    }
    std::erase_if(files, [](const Path& file) { return !real_path(file); });
    return files;
}

}  // namespace

Result<Layout> lay_out_collector(const CollectorRoot& root) {
    Layout layout{.mounts = {bind_in_guest(protocol::guest_in_box, protocol::machine_init)}, .whole = root.whole()};
    const auto show = [&](Volume volume, Mount mount) {
        const auto name = std::to_string(layout.volumes[volume].size());
        return layout.show(volume, name, std::move(mount));
    };
    const auto on_disk = [&](const Path& path) { return Path(protocol::machine_disk) / path.relative_to(root.left); };
    for (const char* device : {"/dev/null", "/dev/urandom"})
        layout.mounts.push_back(bind_in_guest(device, device, Access::device));
    for (const auto& file : TRY(files_needed_by(root.git)))
        layout.mounts.push_back(bind_in_guest(file, show(Volume::copies, {file, Bind{TRY(real_path(file))}})));

    for (const auto& mount : root.files.mounts) {
        if (const auto* view = std::get_if<Overlay>(&mount.what)) {
            // Its top layer is the task's.
            const auto given =
                show(Volume::project, {mount.target, Overlay{{view->lower.begin() + 1, view->lower.end()}}});
            layout.mounts.push_back({mount.target.str(), GuestMount::Kind::overlay,
                                     fmt::format("{}:{}", on_disk(view->lower.front()), given)});
            continue;
        }
        auto [source, access] = std::get<Bind>(mount.what);
        if (access == Access::writable) {
            source = root.left / "scratch";
            TRY(make_folders(source));
        }
        layout.mounts.push_back(bind_in_guest(
            mount.target, root.left.contains(source) ? on_disk(source) : show(Volume::project, mount), access));
    }
    return layout;
}

}  // namespace berm::vm
