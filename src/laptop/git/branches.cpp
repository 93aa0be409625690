#include "laptop/git/branches.hpp"

#include "laptop/git/own_refs.hpp"

namespace berm::laptop {
namespace {

using Notice = std::optional<std::string>;

std::string noting(const Mirrored& mirrored, std::string_view kind, const TaskName& task, const ObjectId& tip) {
    return fmt::format("update {}{}/{} {}\n", mirrored.note.ref_prefix(), kind, task, tip);
}

Result<> carry_out(const Mirrored& mirrored, const std::string& orders) {
    return update_own_refs(mirrored.repository, "berm, from " + mirrored.note.rig, orders);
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
        fmt::format("{0} has commits of yours, and the task has gone on without them. The next command merges the two. "
                    "If they conflict, run `git merge {1}` on that branch",
                    task.branch(), real.brief()));
}

Result<Notice> forget_one(Mirrored& mirrored, const TaskName& task, const TaskBranch& branch, Absence absence) {
    const auto& repository = mirrored.repository;
    Notice notice;
    if (branch.own && absence == Absence::removed) {
        if (const auto worktree = TRY(worktree_of(repository, task.branch_ref()))) {
            notice = fmt::format("{} stays, since it is checked out in {}, which may hold files of yours",
                                 task.branch(), *worktree);
        } else if (TRY(is_as_it_came(mirrored, branch))) {
            // The branch may be all that keeps the commit which the project now names.
            if (mirrored.is_submodule)
                TRY(set_ref(repository.git, "refs/berm-merged/" + branch.own->brief(), *branch.own));
            TRY(carry_out(mirrored, fmt::format("delete {} {}\n", task.branch_ref(), *branch.own)));
        } else {
            notice = fmt::format("{} stays, since it has commits of yours", task.branch());
        }
    }
    TRY(delete_refs(repository.git, {task.pin_prefix() + "into"}));
    // The notes go last, so that the next command finishes a removal that was cut short.
    TRY(carry_out(mirrored,
                  fmt::format("delete {0}seen/{1}\ndelete {0}latest/{1}\n", mirrored.note.ref_prefix(), task)));
    return notice;
}

// A tag of a made-up commit returns as the real commit.
Result<ObjectId> saved_for_laptop(Mirrored& mirrored, std::string_view name, const ObjectId& id) {
    const auto commit =
        name.starts_with("saved/tags/") ? TRY(find_commit(mirrored.repository.git, id.str())).value_or(id) : id;
    const auto real = TRY(mirrored.redactor.for_laptop(commit));
    return real == commit ? id : real;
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

Result<Strings> follow_branches(Mirrored& mirrored, const std::map<TaskName, ObjectId>& tips,
                                const std::vector<protocol::Fact>& edits, Absence absence) {
    auto branches = TRY(mirrored.task_branches());
    // A branch whose edit the rig has taken in is as good as in step, whatever the task has made of it since.
    for (const auto& [task, id] : edits) {
        auto& branch = branches[task];
        if (!branch.own || !branch.seen || TRY(is_as_it_came(mirrored, branch))) continue;
        const auto sent = TRY(mirrored.redactor.earlier_for_rig(*branch.own)).value_or(*branch.own);
        if (sent.str() != id) continue;
        TRY(carry_out(mirrored, noting(mirrored, "seen", TRY(TaskName::parse(task)), sent)));
        branch.seen = sent;
    }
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

Result<> follow_saved(Mirrored& mirrored, const std::vector<protocol::Fact>& saved, Absence absence) {
    const auto notes = mirrored.note.ref_prefix() + "saved/";
    auto gone = TRY(mirrored.saved_work());
    std::string updates;
    for (const auto& [name, value] : saved) {
        const auto [task, rest] = cut(name, '/');
        const bool is_plain =
            std::ranges::none_of(name, [](unsigned char letter) { return letter <= ' ' || letter == '"'; });
        if (!TaskName::parse(task) || !is_plain || !remote::is_saved_work(rest))
            return fail("{} sent a ref that is not a task's: {}", mirrored.note.rig, name.substr(0, 200));
        const auto tip = TRY(ObjectId::parse(value));
        if (const auto known = gone.extract(name); !known || known.mapped() != tip)
            updates += fmt::format("update refs/berm/{0} {1}\nupdate {2}{0} {3}\n", name,
                                   TRY(saved_for_laptop(mirrored, rest, tip)), notes, tip);
    }
    std::string removals;
    for (const auto& [name, tip] : gone) {
        removals += fmt::format("delete {}{}\n", notes, name);
        if (absence == Absence::removed) removals += fmt::format("delete refs/berm/{}\n", name);
    }
    for (const auto& orders : {removals, updates}) {
        if (!orders.empty()) TRY(carry_out(mirrored, orders));
    }
    return {};
}

}  // namespace berm::laptop
