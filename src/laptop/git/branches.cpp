#include "laptop/git/branches.hpp"

namespace berm::laptop {
namespace {

using Notice = std::optional<std::string>;

std::string noting(const Mirrored& mirrored, std::string_view kind, const TaskName& task, const ObjectId& tip) {
    return fmt::format("update {}{}/{} {}\n", mirrored.note.ref_prefix(), kind, task, tip);
}

Result<> carry_out(const Mirrored& mirrored, const std::string& orders) {
    TRY(mirrored.repository.git.run({"update-ref", "-m", "berm, from " + mirrored.note.rig, "--stdin"}, orders));
    return {};
}

Result<bool> is_as_it_came(Mirrored& mirrored, const TaskBranch& branch) {
    return branch.seen && branch.own == TRY(mirrored.redactor.for_laptop(*branch.seen));
}

Result<Notice> follow_one(Mirrored& mirrored, const TaskName& task, const TaskBranch& branch, const ObjectId& tip) {
    if (branch.seen == tip && branch.latest == tip) return std::nullopt;
    const auto& repository = mirrored.repository;
    const auto real = TRY(mirrored.redactor.for_laptop(tip));
    const bool may_move = TRY(may_follow(mirrored, branch, tip));
    const auto worktree = branch.own == real ? std::nullopt : TRY(worktree_of(repository, task.branch_ref()));
    if (may_move && !worktree) {
        TRY(follow(mirrored, task, branch, tip));
        return std::nullopt;
    }
    const bool has_it_all = !may_move && TRY(is_ancestor(repository.git, real, branch.own.value()));
    TRY(carry_out(mirrored,
                  noting(mirrored, "latest", task, tip) + (has_it_all ? noting(mirrored, "seen", task, tip) : "")));
    if (has_it_all) return std::nullopt;
    if (may_move)
        return Notice(fmt::format(
            "{0} is checked out in {1}, so it lacks the task's latest work. `berm open {2}` brings it up to date",
            task.branch(), worktree.value_or(""), task));
    return Notice(
        fmt::format("{0} has commits that the task on {1} lacks, so it was not moved. To join the two, run `git merge "
                    "{2}` on that branch",
                    task.branch(), mirrored.note.rig, real.brief()));
}

Result<Notice> forget_one(Mirrored& mirrored, const TaskName& task, const TaskBranch& branch, Absence absence) {
    const auto& repository = mirrored.repository;
    auto orders = fmt::format("delete {0}seen/{1}\ndelete {0}latest/{1}\n", mirrored.note.ref_prefix(), task);
    Notice notice;
    if (branch.own && absence == Absence::removed) {
        if (const auto worktree = TRY(worktree_of(repository, task.branch_ref()))) {
            notice = fmt::format("{} stays, since it is checked out in {}. `git worktree remove` removes that",
                                 task.branch(), *worktree);
        } else if (TRY(is_as_it_came(mirrored, branch))) {
            orders += fmt::format("delete {} {}\n", task.branch_ref(), *branch.own);
        } else {
            notice = fmt::format("{} stays, since it has commits of yours", task.branch());
        }
    }
    TRY(carry_out(mirrored, orders));
    TRY(delete_refs(repository.git, {task.pin_prefix() + "into"}));
    return notice;
}

}  // namespace

Result<bool> may_follow(Mirrored& mirrored, const TaskBranch& branch, const ObjectId& tip) {
    return !branch.own || TRY(is_as_it_came(mirrored, branch)) ||
           TRY(is_ancestor(mirrored.repository.git, *branch.own, TRY(mirrored.redactor.for_laptop(tip))));
}

Result<> follow(Mirrored& mirrored, const TaskName& task, const TaskBranch& branch, const ObjectId& tip) {
    const auto real = TRY(mirrored.redactor.for_laptop(tip));
    const auto moving = branch.own ? fmt::format("update {} {} {}\n", task.branch_ref(), real, *branch.own)
                                   : fmt::format("create {} {}\n", task.branch_ref(), real);
    // git moves refs one after another. If it is cut short, a branch that is ahead of its note does no harm.
    return carry_out(mirrored, moving + noting(mirrored, "seen", task, tip) + noting(mirrored, "latest", task, tip));
}

Result<Strings> follow_branches(Mirrored& mirrored, const std::map<TaskName, ObjectId>& tips, Absence absence) {
    auto branches = TRY(mirrored.task_branches());
    Strings notices;
    for (const auto& [task, tip] : tips) {
        if (auto notice = TRY(follow_one(mirrored, task, branches[task.str()], tip)))
            notices.push_back(std::move(*notice));
    }
    for (const auto& [name, branch] : branches) {
        const auto task = TaskName::parse(name);
        if (!task || tips.contains(*task) || (!branch.seen && !branch.latest)) continue;
        if (auto notice = TRY(forget_one(mirrored, *task, branch, absence))) notices.push_back(std::move(*notice));
    }
    return notices;
}

}  // namespace berm::laptop
