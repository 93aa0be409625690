#include "laptop/git/worktree.hpp"

namespace berm::laptop {
namespace {

// A worktree that is on no branch is berm's to move only while it is where berm put it.
Result<std::optional<Repository>> snapshot_at(const Repository& repository, const Path& place,
                                              const std::string& mark) {
    auto opened = Repository::at(real_path(place).value_or(place));
    if (!opened || opened->common_directory != repository.common_directory) return std::nullopt;
    const auto shown = TRY(find_ref(repository.git, mark));
    const bool is_as_left = shown && shown == TRY(find_commit(opened->git, "HEAD")) &&
                            !TRY(opened->git.ask({"symbolic-ref", "--quiet", "HEAD"}));
    return is_as_left ? std::optional(std::move(*opened)) : std::nullopt;
}

// The files are written in a second step, by a git that has read the new worktree's own configuration.
Result<Repository> add_worktree(const Repository& repository, const Path& place, const ObjectId& commit) {
    if (exists(place)) return fail("{} exists already. Choose another place with --path", place);
    forget_if_gone(repository, place);
    TRY(repository.git.run(
        {"worktree", "add", "--quiet", "--no-checkout", "--detach", "--", place.str(), commit.str()}));
    auto opened = TRY(Repository::at(TRY(real_path(place))));
    TRY(opened.git.run({"read-tree", "--reset", "-u", "HEAD"}));
    return opened;
}

}  // namespace

Result<Path> open_worktree(Mirrored& project, const TaskName& task, const ObjectId& tip, bool is_snapshot,
                           const std::optional<std::string>& chosen) {
    const auto& repository = project.repository;
    const auto branch = TRY(project.task_branches())[task.str()];
    const bool follows = is_snapshot || (branch.seen != tip && TRY(may_follow(project, branch, tip)));
    const auto commit = follows || !branch.own ? TRY(project.redactor.for_laptop(tip)) : *branch.own;
    const auto on_branch = is_snapshot ? std::nullopt : TRY(worktree_of(repository, task.branch_ref()));
    const Path place = on_branch.value_or(chosen.value_or(fmt::format("{}-{}", repository.top, task)));
    const auto mark = fmt::format("{}opened/{}", project.note.ref_prefix(), task);

    const auto earlier =
        on_branch ? std::optional(TRY(Repository::at(*on_branch))) : TRY(snapshot_at(repository, place, mark));
    const auto opened = earlier ? *earlier : TRY(add_worktree(repository, place, commit));
    if (const auto head = TRY(find_commit(opened.git, "HEAD")); head && head != commit)
        TRY(move_checkout(opened.git, opened.top, *head, commit));
    if (is_snapshot) {
        TRY(opened.git.run({"update-ref", "--no-deref", "HEAD", commit.str()}));
        TRY(set_ref(repository.git, mark, commit));
    } else {
        if (commit != branch.own) TRY(follow(project, task, branch, tip));
        TRY(opened.git.run({"symbolic-ref", "HEAD", task.branch_ref()}));
        TRY(delete_refs(repository.git, {mark}));
    }
    return opened.top;
}

}  // namespace berm::laptop
