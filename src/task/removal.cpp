#include "task/removal.hpp"

#include <unistd.h>

#include "base/tree.hpp"
#include "task/outcome.hpp"
#include "tiers/tier.hpp"
#include "workspace/checkout.hpp"

namespace berm {
namespace {

// Also true where the user merged or picked the work with git itself.
Result<bool> is_in_head(const Repository& repository, const Work& work) {
    const auto head = find_commit(repository.git, "HEAD");
    if (!head) return false;
    if (is_ancestor(repository.git, work.tip, *head)) return true;
    const auto merged = TRY(merge_trees(repository, work.base, *head, work.tip));
    return merged.conflicts.empty() && merged.tree == TRY(tree_of(repository.git, *head));
}

Result<> remove_worktree(const Project& project, const Task& task) {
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
    const auto work = untaken_part(project, record, TRY(work_of(project, task)));
    if (work.base != work.tip && !TRY(is_in_head(repository, work))) return "work that is not merged";
    if (!record.kept_layers.empty()) return fmt::format("work that is only in {}", record.kept_layers.back());
    if (const auto saved = TRY(list_refs(repository.git, {saved_prefix(task.name())})); !saved.empty()) {
        return fmt::format("commits that are only in {}", saved.begin()->first);
    }
    if (const auto opened = Repository::at(record.worktree); opened) {
        const auto checkout = TRY(inspect_checkout(*opened));
        if (!checkout.is_clean()) return fmt::format("uncommitted edits in {}", record.worktree);
    }
    return std::nullopt;
}

Result<> remove_task(const Project& project, const Task& task) {
    const auto& record = task.record;
    if (record.unexported) TRY(TRY(find_tier(record.isolation))->kill(task.sandbox()));
    if (!record.throwaway) TRY(remove_worktree(project, task));
    const Strings refs{task.name().branch_ref(), task.name().pin_prefix()};
    // Once merged, a submodule's branch is all that keeps the commit which the project now names.
    for (const auto& prefix : record.taken ? std::vector<Path>{} : record.submodules) {
        if (const auto submodule = Repository::at(project.checkout_of(record).top / prefix))
            TRY(delete_refs(submodule->git, refs));
    }
    TRY(delete_refs(project.repository.git, refs));
    return remove_task_folder(task.folder);
}

Result<> remove_task_folder(const TaskFolder& folder) {
    TRY(remove_tree(folder.record_file()));
    // The log holds the locks, which keep the name from being claimed until all else is gone.
    for (const auto& name : names_in(folder.path())) {
        if (folder.path() / name != folder.log_file()) TRY(remove_tree(folder.path() / name));
    }
    TRY(remove_tree(folder.log_file()));
    rmdir(folder.path().c_str());
    return {};
}

}  // namespace berm
