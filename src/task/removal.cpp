#include "task/removal.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/tree.hpp"
#include "task/outcome.hpp"
#include "task/worktree.hpp"
#include "tiers/tier.hpp"
#include "workspace/checkout.hpp"

namespace berm {
namespace {

bool is_on_another_branch(const Git& git, const ObjectId& commit, const TaskName& name) {
    const auto holders = git.run({"for-each-ref", "--format=%(refname)", "--contains", commit.str(), "refs/heads",
                                  "refs/remotes", "refs/tags"})
                             .value_or("");
    return std::ranges::any_of(split(holders, '\n'), [&](std::string_view ref) {
        return ref != name.branch_ref() && !ref.starts_with("refs/heads/agent/");
    });
}

// Also true where the user merged or picked the work with git itself.
Result<bool> is_merged(const Project& project, const TaskRecord& record, const Work& whole) {
    const auto& repository = project.repository;
    const auto work = part_not_in_checkout(project, record, whole);
    if (work.base == work.tip || is_on_another_branch(repository.git, work.tip, record.name)) return true;
    if (record.taken == work.tip && record.taken_as &&
        is_on_another_branch(repository.git, *record.taken_as, record.name))
        return true;
    const auto head = find_commit(repository.git, "HEAD");
    if (!head || TRY(worktree_of(repository, record.name.branch_ref())) == repository.top) return false;
    const auto merged = TRY(merge_trees(repository, work.base, *head, work.tip));
    return merged.conflicts.empty() && merged.tree == TRY(tree_of(repository.git, *head));
}

Result<> remove_from_submodules(const Project& project, const TaskRecord& record) {
    if (record.submodules.empty()) return {};
    const auto tip = find_commit(project.repository.git, record.name.branch_ref());
    const bool wanted = record.taken || (tip && TRY(is_merged(project, record, {record.start, *tip})));
    for (const auto& prefix : record.submodules) {
        const auto submodule = Repository::at(project.checkout_of(record).top / prefix);
        if (!submodule) continue;
        // The branch may be all that keeps the commit which the project now names.
        if (const auto commit = find_commit(submodule->git, record.name.branch_ref()); commit && wanted) {
            TRY(set_ref(submodule->git, "refs/berm-merged/" + commit->brief(), *commit));
        }
        TRY(delete_refs(submodule->git, {record.name.branch_ref(), record.name.pin_prefix()}));
    }
    return {};
}

Result<> remove_worktree(const Project& project, const Task& task) {
    forget_if_gone(project.repository, task.record.worktree);
    const auto worktree = TRY(worktree_of(project.repository, task.name().branch_ref()));
    if (!worktree) return {};
    if (*worktree != task.record.worktree || worktree->contains(project.directory)) {
        return refuse("{} is checked out in {}. Leave that folder or switch it to another branch first",
                      task.name().branch(), *worktree);
    }
    TRY(project.repository.git.run({"worktree", "remove", "--force", "--", worktree->str()}));
    return {};
}

}  // namespace

Result<std::optional<std::string>> work_at_stake(const Project& project, Task& task) {
    const auto& repository = project.repository;
    const auto& record = task.record;
    if (record.throwaway) return std::nullopt;
    if (!TRY(is_merged(project, record, TRY(work_of(project, task))))) return "work that is not merged";
    if (const auto attempt = attempt_of(project, record);
        attempt && !TRY(is_merged(project, record, {record.loop->green, *attempt})))
        return "a failed attempt that is on no branch";
    if (!record.kept_layers.empty()) return fmt::format("work that is only in {}", record.kept_layers.back());
    if (const auto saved = TRY(list_refs(repository.git, {saved_prefix(task.name())})); !saved.empty()) {
        return fmt::format("commits that are only in {}", saved.begin()->first);
    }
    if (has_edits_in_worktree(record)) return fmt::format("uncommitted edits in {}", record.worktree);
    return std::nullopt;
}

Result<> remove_task(const Project& project, const Task& task) {
    const auto& record = task.record;
    if (record.unexported) TRY(TRY(find_tier(record.isolation))->abandon(task.sandbox()));
    if (!record.throwaway) {
        TRY(remove_worktree(project, task));
        TRY(remove_from_submodules(project, record));
        TRY(delete_refs(project.repository.git, {task.name().branch_ref(), task.name().pin_prefix()}));
    }
    return remove_task_folder(task.folder);
}

Result<> empty_task_folder(const TaskFolder& folder) {
    TRY(remove_tree(folder.record_file()));
    // The log holds the locks, which keep the name from being claimed until all else is gone.
    for (const auto& name : names_in(folder.path())) {
        if (folder.path() / name != folder.log_file()) TRY(remove_tree(folder.path() / name));
    }
    return {};
}

Result<> remove_task_folder(const TaskFolder& folder) {
    TRY(empty_task_folder(folder));
    TRY(remove_tree(folder.log_file()));
    close_at_exit(open_file(folder.path(), O_PATH).value_or(Fd()));
    rmdir(folder.path().c_str());
    return {};
}

}  // namespace berm
