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

// Also true where the user merged or picked the work with git itself.
Result<bool> is_merged(const Project& project, const TaskRecord& record, const Work& whole, UsersRefs& users_refs) {
    const auto& repository = project.repository;
    const auto work = part_not_in_checkout(project, record, whole);
    if (work.base == work.tip || users_refs.reach(work.tip)) return true;
    if (record.taken == work.tip && record.taken_as && users_refs.reach(*record.taken_as)) return true;
    const auto head = find_commit(repository.git, "HEAD");
    if (!head || TRY(worktree_of(repository, record.name.branch_ref())) == repository.top) return false;
    const auto merged = TRY(merge_trees(repository, work.base, *head, work.tip));
    return merged.conflicts.empty() && merged.tree == TRY(tree_of(repository.git, *head));
}

Result<> remove_from_submodules(const Project& project, const TaskRecord& record) {
    if (record.submodules.empty()) return {};
    const auto tip = find_commit(project.repository.git, record.name.branch_ref());
    UsersRefs users_refs(project.repository.git);
    const bool wanted = record.taken || (tip && TRY(is_merged(project, record, {record.start, *tip}, users_refs)));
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

bool UsersRefs::reach(const ObjectId& commit) {
    if (!excluded_) {
        const auto refs = list_refs(git_, {"refs/heads", "refs/remotes", "refs/tags"});
        if (!refs) return false;
        excluded_.emplace();
        for (const auto& [name, id] : *refs) {
            if (!name.starts_with("refs/heads/agent/")) *excluded_ += fmt::format("^{}\n", name);
        }
    }
    const auto beyond = git_.run({"rev-list", "--max-count=1", "--stdin"}, commit.str() + "\n" + *excluded_);
    return beyond && beyond->empty();
}

Result<std::optional<std::string>> work_at_stake(const Project& project, Task& task, UsersRefs& users_refs) {
    const auto& repository = project.repository;
    const auto& record = task.record;
    if (record.throwaway) return std::nullopt;
    if (!TRY(is_merged(project, record, TRY(work_of(project, task)), users_refs))) return "work that is not merged";
    if (const auto attempt = attempt_of(project, record);
        attempt && !TRY(is_merged(project, record, {record.loop->green, *attempt}, users_refs)))
        return "a failed attempt that is on no branch";
    if (!record.kept_layers.empty()) return fmt::format("work that is only in {}", record.kept_layers.back());
    if (const auto saved = TRY(list_refs(repository.git, {saved_prefix(task.name())})); !saved.empty()) {
        return fmt::format("commits that are only in {}", saved.begin()->first);
    }
    if (has_edits_in_worktree(record)) return fmt::format("uncommitted edits in {}", record.worktree);
    return std::nullopt;
}

Result<> remove_tasks(const Project& project, std::span<const Task> tasks) {
    Strings refs;
    for (const auto& task : tasks) {
        const auto& record = task.record;
        if (record.unexported) TRY(TRY(find_tier(record.isolation))->abandon(task.sandbox()));
        if (record.throwaway) continue;
        TRY(remove_worktree(project, task));
        TRY(remove_from_submodules(project, record));
        append(refs, Strings{task.name().branch_ref(), task.name().pin_prefix()});
    }
    if (!refs.empty()) TRY(delete_refs(project.repository.git, refs));
    for (const auto& task : tasks) TRY(remove_task_folder(task.folder));
    return {};
}

Result<> remove_task(const Project& project, const Task& task) {
    return remove_tasks(project, {&task, 1});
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
