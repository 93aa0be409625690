#include "tiers/native/state_folder.hpp"

#include <fcntl.h>

#include <cstdio>
#include <ranges>

#include "base/task_tree.hpp"
#include "base/tree.hpp"
#include "layers/setup_layer.hpp"
#include "tiers/kept_files.hpp"

namespace berm::native {

Result<> fill_home(const Plan& plan, const confine::State& state) {
    // berm's own files go first, while the home holds no link that a task made.
    for (const auto& file : plan.home_files) TRY(place_file(state.home() / file.path, file.content, file.mode));
    for (const auto& [source, target] : plan.moved_into_home) {
        const auto parent =
            TRY(make_folders_beneath(TRY(open_file(state.home(), O_PATH | O_DIRECTORY)), target.parent()));
        if (!status_of(parent, target.name()))
            TRY(check(renameat(AT_FDCWD, source.c_str(), parent.get(), target.name().c_str()), "restore",
                      target.str()));
    }
    return restore_outside_project(plan, state);
}

Result<> move_out_of_home(const confine::State& state, const Path& path, const Path& destination) {
    const auto parent =
        TRY(open_beneath(TRY(open_file(state.home(), O_PATH | O_DIRECTORY)), path.parent(), O_PATH | O_DIRECTORY));
    const auto status = status_of(parent, path.name());
    if (!status || !(S_ISDIR(status->st_mode) || S_ISREG(status->st_mode)))
        return fail("{} is not a file or a folder", path);
    // Moving a folder writes to it and to its parent.
    best_effort(chmod(fmt::format("/proc/self/fd/{}", parent.get()).c_str(), 0700));
    if (S_ISDIR(status->st_mode)) best_effort(fchmodat(parent.get(), path.name().c_str(), 0700, 0));
    TRY(remove_tree(destination));
    return check(renameat(parent.get(), path.name().c_str(), AT_FDCWD, destination.c_str()), "keep", path.str());
}

Result<> fill_workspace(const WorkspacePlan& workspace, const confine::State& state, confine::Workspace kind) {
    const auto top = kind == confine::Workspace::copy ? state.copy() : state.changes();
    TRY(make_folders(top));
    if (kind == confine::Workspace::copy) {
        for (const auto& layer : workspace.layers | std::views::reverse) TRY(copy_tree(layer, top));
    }
    for (const auto& seed : workspace.seeds) TRY(place_file(top / seed.path, seed.content, seed.mode));
    return restore_in_project(workspace, top, kind);
}

Result<> move_into_layer(const Plan& plan, const confine::State& state, const Path& project,
                         const confine::SetupLayer& layer) {
    TRY(move_tree(project, layer.folder / "project"));
    if (exists(state.folder / copy_mark)) TRY(move_tree(state.folder / copy_mark, layer.folder / copy_mark));
    if (holds_anything(state.home())) TRY(move_tree(state.home(), layer.home()));
    for (const auto& share : plan.shares) {
        const auto written = state.share(&share - plan.shares.data());
        const auto lies_around = [&](const Share& other) {
            return &other != &share && other.target.contains(share.target);
        };
        // In an image, an empty file or folder is a result too.
        const bool has_changed = holds_anything(written) || (share.is_system && !names_in(written).empty());
        if (std::ranges::none_of(plan.shares, lies_around) && has_changed)
            TRY(move_tree(written, layer.share(share.target)));
    }
    return {};
}

}  // namespace berm::native
