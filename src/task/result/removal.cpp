#include "task/result/removal.hpp"
#include "task/services/folder.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/tree.hpp"
#include "git/checkout.hpp"
#include "git/merging.hpp"
#include "git/uncommitted.hpp"
#include "task/result/added.hpp"
#include "task/result/outcome.hpp"
#include "task/result/taken.hpp"
#include "task/result/task_files.hpp"
#include "task/result/task_memory.hpp"
#include "task/result/worktree.hpp"

namespace berm {
namespace {

// Also true where the user merged or picked the work with git itself.
Result<bool> is_merged(const Project& project, const TaskRecord& record, const Work& whole, UsersRefs& users_refs) {
    const auto& repository = project.repository;
    const auto work = TRY(part_not_in_checkout(project, record, whole));
    if (work.base == work.tip || TRY(users_refs.reach(work.tip))) return true;
    const auto merged_as = record.taken == work.tip && record.taken_as
                               ? TRY(find_commit(repository.git, record.taken_as->str()))
                               : std::nullopt;
    if (merged_as && TRY(users_refs.reach(*merged_as))) return true;
    const auto head = TRY(find_commit(repository.git, "HEAD"));
    if (!head || TRY(worktree_of(repository, record.name.branch_ref())) == repository.top) return false;
    return TRY(holds_work(repository, *head, work)) && !TRY(is_only_history(repository.git, work));
}

// Each submodule with its path in the project. One that is no longer checked out is passed over.
Result<std::vector<std::pair<Path, Repository>>> submodules_of(const Project& project, const TaskRecord& record) {
    std::vector<std::pair<Path, Repository>> found;
    for (const auto& prefix : record.submodules) {
        const auto top = project.checkout_of(record).top / prefix;
        if (exists(top / ".git")) found.emplace_back(prefix, TRY(Repository::at(top)));
    }
    return found;
}

Result<> remove_from_submodules(const Project& project, const TaskRecord& record) {
    if (record.submodules.empty()) return {};
    const auto tip = TRY(find_ref(project.repository.git, record.name.branch_ref()));
    UsersRefs users_refs(project.repository.git);
    const bool wanted = record.taken || (tip && TRY(is_merged(project, record, {record.start, *tip}, users_refs)));
    for (const auto& [prefix, submodule] : TRY(submodules_of(project, record))) {
        // The branch may be all that keeps the commit which the project now names.
        if (const auto commit = TRY(find_ref(submodule.git, record.name.branch_ref())); commit && wanted) {
            TRY(set_ref(submodule.git, "refs/berm-merged/" + commit->brief(), *commit));
        }
        TRY(delete_refs(submodule.git, {record.name.branch_ref(), record.name.pin_prefix()}));
    }
    return {};
}

// The first ref beneath a prefix whose commits the user has not taken.
Result<std::optional<std::string>> saved_only_here(const Git& git, const std::string& prefix, UsersRefs& users_refs) {
    for (const auto& [ref, commit] : TRY(list_refs(git, {prefix}))) {
        if (!TRY(users_refs.reach(commit))) return std::optional(ref);
    }
    return std::nullopt;
}

// A branch can have a tag's commit, but not its message.
Result<std::optional<std::string>> tag_only_here(const Git& git, const TaskName& name) {
    for (const auto& [ref, tag] : TRY(list_refs(git, {saved_tags_prefix(name)}))) {
        if (TRY(git.run({"for-each-ref", "--points-at", tag.str(), "refs/tags"})).empty()) return std::optional(ref);
    }
    return std::nullopt;
}

Result<> remove_worktree(const Project& project, const Task& task) {
    forget_if_gone(project.repository, task.record.worktree);
    auto worktree = TRY(worktree_of(project.repository, task.name().branch_ref()));
    if (!worktree && TRY(is_worktree_left_behind(task.record))) worktree = task.record.worktree;
    if (!worktree) return {};
    if (*worktree != task.record.worktree || worktree->contains(project.directory)) {
        return refuse("{} is checked out in {}. Leave that folder or switch it to another branch first",
                      task.name().branch(), *worktree);
    }
    TRY(project.repository.git.run({"worktree", "remove", "--force", "--", worktree->str()}));
    return {};
}

}  // namespace

Result<bool> UsersRefs::reach(const ObjectId& commit) {
    if (!excluded_) {
        const auto refs = TRY(list_refs(git_, {"refs/heads", "refs/remotes", "refs/tags"}));
        excluded_.emplace();
        for (const auto& [name, id] : refs) {
            if (!name.starts_with("refs/heads/agent/")) *excluded_ += fmt::format("^{}\n", name);
        }
    }
    return TRY(git_.run({"rev-list", "--max-count=1", "--stdin"}, commit.str() + "\n" + *excluded_)).empty();
}

Result<std::optional<std::string>> work_at_stake(const Project& project, Task& task, UsersRefs& users_refs) {
    const auto& repository = project.repository;
    const auto& record = task.record;
    if (record.throwaway) return std::nullopt;
    const auto work = TRY(work_of(project, task));
    if (!TRY(is_merged(project, record, work, users_refs))) return "work that is not merged";
    for (auto& [other, part] : TRY(added_parts(task))) {
        UsersRefs its_refs(other.repository.git);
        if (const auto at_stake = TRY(work_at_stake(other, part, its_refs)))
            return fmt::format("{} in {}", *at_stake, part.record.checkout);
    }
    if (const auto attempt = TRY(attempt_of(project, record));
        attempt && !TRY(is_merged(project, record, {record.loop->green, *attempt}, users_refs)))
        return "a failed attempt that is on no branch";
    if (!record.kept_layers.empty()) return fmt::format("work that is only in {}", record.kept_layers.back());
    if (const auto saved = TRY(saved_only_here(repository.git, saved_prefix(task.name()), users_refs)))
        return fmt::format("commits that are only in {}", *saved);
    if (const auto tag = TRY(tag_only_here(repository.git, task.name())))
        return fmt::format("a tag that is only in {0} (`git tag NAME {0}` keeps it)", *tag);
    for (const auto& [prefix, submodule] : TRY(submodules_of(project, record))) {
        UsersRefs its_refs(submodule.git);
        if (const auto saved = TRY(saved_only_here(submodule.git, saved_prefix(task.name()), its_refs)))
            return fmt::format("commits that are only in {} of the submodule {}", *saved, prefix);
    }
    // Beside work that was merged, ignored files are only what its build left.
    auto files = record.kept.copies_written;
    if (work.base == work.tip && !record.taken) {
        append(files, record.kept.outputs);
        if (const auto ref = TRY(saved_only_here(repository.git, superseded_prefix(task.name()), users_refs)))
            return fmt::format("commits that are only in {}", *ref);
    }
    if (!files.empty()) return fmt::format("files that are only in {}: {}", kept_folder(task.folder), some_of(files));
    if (!memory_change_of(task.folder).notes.empty()) return "changes to the agent's memory that are not merged";
    if (TRY(has_edits_in_worktree(record))) return fmt::format("uncommitted edits in {}", record.worktree);
    if (const auto ignored = TRY(ignored_in_worktree(record)); !ignored.empty())
        return fmt::format("ignored files in {}: {}", record.worktree, some_of(ignored));
    return std::nullopt;
}

Result<std::optional<std::string>> work_at_stake(const Project& project, Task& main, std::span<Attempt> attempts,
                                                 UsersRefs& users_refs) {
    if (auto own = TRY(work_at_stake(project, main, users_refs)); own || attempts.empty()) return own;
    const auto chosen = TRY(work_of(project, main));
    for (auto& [task, membership] : attempts) {
        const auto& record = task.record;
        const auto tip = TRY(work_of(project, task)).tip;
        const bool was_passed_over = chosen.base != chosen.tip && tip.str() == membership.left_at &&
                                     record.sandbox_number == membership.sandboxes && record.worktree.empty() &&
                                     record.kept_layers.empty() && record.kept.copies_written.empty();
        if (was_passed_over) continue;
        if (const auto at_stake = TRY(work_at_stake(project, task, users_refs)))
            return fmt::format("an attempt, {}, with {}", task.name(), *at_stake);
    }
    return std::nullopt;
}

Result<> remove_tasks(const Project& project, std::span<const Task> tasks) {
    Strings refs;
    for (const auto& task : tasks) {
        const auto& record = task.record;
        if (record.unexported && !record.main_task)
            TRY(TRY(project.tiers.find(record.isolation))->abandon(task.sandbox()));
        TRY(services::settle(project.tiers, services::Folder::in(task.folder.path()), services::Volumes::dropped));
        if (record.throwaway) continue;
        TRY(remove_added(task));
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
