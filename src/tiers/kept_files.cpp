#include "tiers/kept_files.hpp"

#include <fcntl.h>

#include "base/digest.hpp"
#include "base/git_text.hpp"
#include "base/task_tree.hpp"
#include "base/tree.hpp"

namespace berm {
namespace {

// Lists the paths that were kept from a copy of the project, where no whiteout shows what the task deleted.
constexpr const char* whole_paths = "whole";

// No kept link may stand on the way to a mount.
Result<> restore_beneath_mounts(const Plan& plan, const Path& kept, const Path& upper, const Path& target) {
    if (!is_real_folder(kept) || !is_real_folder(upper)) return {};
    const auto to = TRY(open_file(upper, O_RDONLY | O_DIRECTORY));
    std::vector<Path> places{plan.project, plan.home, plan.home_alias};
    for (const auto& share : plan.shares) places.push_back(share.target);
    std::set<Path> mounted;
    for (const auto& place : places) {
        if (place == target || !target.contains(place)) continue;
        mounted.insert(place.relative_to(target));
        TRY(make_folders_beneath(to, place.relative_to(target).parent()));
    }
    return link_missing(TRY(open_as_owner(TRY(open_file(kept, O_PATH)), {})), to,
                        [&](const Path& path) { return mounted.contains(path); });
}

// A share of one file is a copy from the start, with the time of its source.
bool was_written(const Path& upper, const Path& target) {
    const auto status = status_of(upper);
    if (!status || !S_ISREG(status->st_mode)) return is_real_folder(upper) && holds_anything(upper);
    const auto source = real_path(target).value_or(target);
    return modified_in_nanoseconds(*status) > modified_in_nanoseconds(status_of(source).value_or(*status));
}

}  // namespace

Path KeptFiles::share(const Path& target) const {
    return folder / "outside" /
           fmt::format("{}-{}", target.name().substr(0, 100), digest_of({target.str()}).substr(0, 8));
}

Result<> keep_files(const LeftFiles& left, const std::vector<Path>& in_project, const std::vector<Path>& shares,
                    const KeptFiles& kept) {
    const confine::State state{left.folder};
    const auto layer = TRY(open_file(state.project(), O_PATH | O_DIRECTORY));
    for (const auto& path : in_project) {
        const auto parent = open_as_owner(layer, path.parent());
        if (parent && status_of(*parent, path.name())) TRY(move_tree(state.project() / path, kept.project() / path));
    }
    if (state.project() == state.copy() && exists(kept.project()))
        TRY(write_file(kept.folder / whole_paths, nul_terminated(in_project)));
    if (is_real_folder(state.home()) && !names_in(state.home()).empty()) TRY(move_tree(state.home(), kept.home()));
    for (const auto& target : shares) {
        const auto upper = state.share(&target - shares.data());
        if (was_written(upper, target) && !exists(kept.share(target))) TRY(move_tree(upper, kept.share(target)));
    }
    return {};
}

Result<> restore_in_project(const WorkspacePlan& workspace, const Path& top, confine::Workspace kind) {
    const auto kept = KeptFiles{workspace.kept}.project();
    if (workspace.kept.empty() || !is_real_folder(kept)) return {};
    const auto opened = TRY(open_file(top, O_RDONLY | O_DIRECTORY));
    if (kind == confine::Workspace::overlay) return link_missing(TRY(open_file(kept, O_RDONLY | O_DIRECTORY)), opened);
    // A copy has the carried files already, and the task's versions must take their place.
    const auto replaced = contents_of(workspace.kept / whole_paths);
    for (const Path path : split(replaced, '\0')) {
        if (exists(kept / path) && open_beneath(opened, path.parent(), O_PATH | O_DIRECTORY))
            TRY(remove_tree(top / path));
    }
    return copy_tree(kept, top);
}

Result<> restore_outside_project(const Plan& plan, const confine::State& state) {
    for (const auto& share : plan.shares) {
        if (!share.kept.empty())
            TRY(restore_beneath_mounts(plan, share.kept, state.share(&share - plan.shares.data()), share.target));
    }
    if (plan.workspace.kept.empty()) return {};
    const KeptFiles kept{plan.workspace.kept};
    TRY(restore_beneath_mounts(plan, kept.home(), state.home(), plan.home));
    for (const auto& share : plan.shares) {
        const auto upper = state.share(&share - plan.shares.data());
        const auto is_file = [](const Path& path) { return S_ISREG(status_of(path).value_or(FileStatus{}).st_mode); };
        if (is_file(upper) && is_file(kept.share(share.target))) TRY(copy_tree(kept.share(share.target), upper));
        TRY(restore_beneath_mounts(plan, kept.share(share.target), upper, share.target));
    }
    return {};
}

}  // namespace berm
