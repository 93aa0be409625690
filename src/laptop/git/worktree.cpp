#include "laptop/git/worktree.hpp"

#include "git/dependencies.hpp"
#include "git/dependency_copy.hpp"
#include "git/worktrees.hpp"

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
    copy_dependencies(repository, opened);
    return opened;
}

// Nothing unless the task's branch is checked out in another worktree than this one.
Result<std::optional<Repository>> opened_for(const Mirrored& project, const TaskName& task) {
    const auto place = TRY(worktree_of(project.repository, task.branch_ref()));
    if (!place || *place == project.repository.top) return std::nullopt;
    return std::optional(TRY(Repository::at(*place)));
}

// Each ref beneath this says that berm made a worktree for a task, and at which commit.
std::string opened_marks(const Mirrored& project) {
    return project.note.ref_prefix() + "opened/";
}

Result<> remove_idle_worktree(const Mirrored& project, const TaskName& task, const ObjectId& shown) {
    const auto& repository = project.repository;
    Path listed;
    std::string head;
    for (const auto& line : TRY(worktree_facts(repository.git))) {
        if (line.starts_with("worktree ")) listed = after_fields(line, 1);
        if (line.starts_with("HEAD ")) head = after_fields(line, 1);
        if (line != "branch " + task.branch_ref() && (line != "detached" || head != shown.str())) continue;
        forget_if_gone(repository, listed);
        const auto opened = Repository::at(listed);
        if (!opened || listed == repository.top || opened->git_directory == opened->common_directory) continue;
        auto checkout = TRY(inspect_checkout(*opened));
        for (const auto& dependency : find_dependencies(listed, checkout.ignored))
            std::erase(checkout.ignored, dependency.path);
        if (checkout.is_clean() && checkout.ignored.empty() && checkout.nested_repositories.empty())
            best_effort(repository.git.run({"worktree", "remove", "--", listed.str()}));
    }
    return {};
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
    const auto mark = opened_marks(project) + task.str();

    const auto earlier =
        on_branch ? std::optional(TRY(Repository::at(*on_branch))) : TRY(snapshot_at(repository, place, mark));
    const auto opened = earlier ? *earlier : TRY(add_worktree(repository, place, commit));
    if (const auto head = TRY(find_commit(opened.git, "HEAD")); head && head != commit)
        TRY(move_checkout(opened.git, opened.top, *head, commit));
    if (is_snapshot) {
        TRY(opened.git.run({"update-ref", "--no-deref", "HEAD", commit.str()}));
    } else {
        if (commit != branch.own) TRY(follow(project, task, branch, tip));
        TRY(opened.git.run({"symbolic-ref", "HEAD", task.branch_ref()}));
    }
    if (!on_branch) TRY(set_ref(repository.git, mark, commit));
    return opened.top;
}

Result<> commit_opened_edits(const Mirrored& project, const TaskName& task, const Path& scratch) {
    const auto place = TRY(worktree_of(project.repository, task.branch_ref()));
    const auto tip = TRY(find_ref(project.repository.git, task.branch_ref()));
    if (place && tip) TRY(commit_edits(TRY(Repository::at(*place)), *tip, scratch));
    return {};
}

Result<std::optional<Path>> worktree_with_edits(const Mirrored& project, const TaskName& task) {
    const auto opened = TRY(opened_for(project, task));
    return opened && !TRY(inspect_checkout(*opened)).is_clean() ? std::optional(opened->top) : std::nullopt;
}

Result<> remove_idle_worktrees(const Mirrored& project, const Strings& tasks) {
    const auto& git = project.repository.git;
    for (const auto& [mark, shown] : TRY(list_refs(git, {opened_marks(project)}))) {
        const auto task = TRY(TaskName::parse(Path(mark).name()));
        if (contains(tasks, task.str())) continue;
        TRY(remove_idle_worktree(project, task, shown));
        TRY(delete_refs(git, {mark}));
    }
    return {};
}

}  // namespace berm::laptop
