#include "task/result/refresh.hpp"

#include "base/console.hpp"
#include "base/tree.hpp"
#include "git/checkout.hpp"
#include "git/uncommitted.hpp"
#include "git/worktrees.hpp"
#include "task/result/messages.hpp"
#include "task/result/outcome.hpp"
#include "task/result/taken.hpp"
#include "task/result/worktree.hpp"

namespace berm {
namespace {

Result<ObjectId> tip_of_branch(const Project& project, const TaskRecord& record) {
    return TRY(find_ref(project.repository.git, record.name.branch_ref())).value_or(record.start);
}

// Refuses a conflict that no markers can show, as in a binary file, since one side would then be dropped unseen.
Result<ObjectId> replay_leaving_conflicts(const Project& project, TaskRecord& record, const Work& work,
                                          const ObjectId& onto) {
    const auto replayed = TRY(replay(project.repository, work, onto, {.squashed_message = commit_message(record)}));
    if (replayed.conflicts.empty()) return replayed.tip;
    const auto marked = TRY(with_conflict_markers(project.repository, replayed.conflicts, replayed.tip));
    auto unmarked = replayed.conflicts;
    std::erase_if(unmarked, [&](const std::string& path) { return contains(marked, path); });
    if (!unmarked.empty()) {
        return refuse(
            "{0} was not moved, since markers cannot show its conflicts in {1}. Let git resolve them: have the task "
            "merge your branch, or run `berm open {0}` and merge there",
            record.name, some_of(unmarked));
    }
    append(record.conflicts, marked);
    record.markers_in_history = true;
    say("the task's commits are now one, and conflicts are left in the files, for the task to resolve: " +
        some_of(marked));
    return replayed.tip;
}

// If the replay is refused, the step begins anew.
Result<ObjectId> replay_attempt(const Project& project, TaskRecord& record, const Work& attempt, const ObjectId& onto) {
    auto replayed = replay_leaving_conflicts(project, record, attempt, onto);
    if (replayed || replayed.error().code != answer_is_no) return replayed;
    const auto ref = saved_prefix(record.name) + attempt.tip.brief();
    TRY(set_ref(project.repository.git, ref, attempt.tip));
    say("the failed attempt conflicts with the branch, and is saved as " + ref);
    return onto;
}

Result<ObjectId> move_onto(const Project& project, Task& task, const ObjectId& tip, const ObjectId& onto) {
    auto& record = task.record;
    const auto whole = TRY(work_since(project.repository, record, record.start, tip));
    auto moved = TRY(replay_leaving_conflicts(project, record, TRY(part_not_in(project, record, whole, onto)), onto));
    if (record.loop && !record.loop->before_move && !record.conflicts.empty())
        record.loop->before_move = {record.start, tip};
    // Until the record is saved, and in case the move was a mistake, the old tip stays within reach.
    TRY(set_ref(project.repository.git, task.name().pin_prefix() + "before-onto", tip));
    record.start = onto;
    record.start_is_foreign = TRY(is_foreign(project.repository, onto));
    record.users_rest.reset();
    record.taken.reset();
    record.taken_as.reset();
    TRY(move_branch(project, record, moved));
    TRY(task.save());
    task.folder.log(EventKind::task, fmt::format("moved onto {}", onto.brief()));
    return moved;
}

// What the branch has by now, the user's edits included, is what the loop builds on.
Result<ObjectId> put_attempt_back(const Project& project, Task& task, const ObjectId& tip) {
    const auto& git = project.repository.git;
    auto& loop = task.record.loop.value();
    const auto attempt = TRY(find_ref(git, task.name().attempt_ref()));
    auto whole = tip;
    if (!attempt) {
        loop.green = tip;
    } else if (!TRY(is_ancestor(git, *attempt, tip))) {
        const auto base = std::exchange(loop.green, tip);
        whole = base == tip ? *attempt : TRY(replay_attempt(project, task.record, {base, *attempt}, tip));
        TRY(move_branch(project, task.record, whole));
    }
    loop.branch_has_attempt = attempt.has_value();
    TRY(task.save());
    if (attempt) TRY(delete_refs(git, {task.name().attempt_ref()}));
    return whole;
}

}  // namespace

Result<ObjectId> refresh_branch(const Project& project, Task& task, const std::optional<ObjectId>& onto) {
    const auto& repository = project.repository;
    auto& record = task.record;
    auto tip = TRY(tip_of_branch(project, record));
    if (const auto worktree = TRY(worktree_of(repository, task.name().branch_ref())))
        tip = TRY(commit_edits(TRY(Repository::at(*worktree)), tip, project.store.scratch()));
    const bool is_mid_step = record.loop && (record.loop->is_under_way || record.loop->branch_has_attempt) &&
                             !TRY(find_ref(repository.git, task.name().attempt_ref()));
    if (is_mid_step && onto) {
        TRY(set_attempt_aside(project, task));
        tip = record.loop->green;
    }
    const auto marked = std::exchange(record.conflicts, {});
    if (onto) tip = TRY(move_onto(project, task, tip, *onto));
    if (record.loop && (onto || !is_mid_step)) tip = TRY(put_attempt_back(project, task, tip));
    append(record.conflicts, TRY(with_conflict_markers(repository, marked, tip)));
    return tip;
}

Result<> set_attempt_aside(const Project& project, const Task& task) {
    const auto& git = project.repository.git;
    const auto& green = task.record.loop.value().green;
    const auto tip = TRY(tip_of_branch(project, task.record));
    if (tip == green || TRY(find_ref(git, task.name().attempt_ref()))) return {};
    TRY(set_ref(git, task.name().attempt_ref(), tip));
    return move_branch(project, task.record, green);
}

Result<> move_branch(const Project& project, const TaskRecord& record, const ObjectId& to) {
    const auto& git = project.repository.git;
    const auto ref = record.name.branch_ref();
    const auto from = TRY(tip_of_branch(project, record));
    if (const auto notice =
            TRY(move_worktree(project.repository, record.name, from, {record.start, to}, project.store.scratch())))
        say(*notice);
    return to == record.start && !TRY(worktree_of(project.repository, ref)) ? delete_refs(git, {ref})
                                                                            : set_ref(git, ref, to);
}

Result<> give_up_step(const Project& project, Task& task) {
    auto& record = task.record;
    auto& loop = record.loop.value();
    if (!loop.before_move) return set_attempt_aside(project, task);
    const auto before = *std::exchange(loop.before_move, std::nullopt);
    const auto tried = TRY(tip_of_branch(project, record));
    // A step that had failed before the move is a part of the last try, and is nowhere else.
    const bool was_only_moving = loop.steps.at(loop.steps_done) == step_after_moving;
    const auto kept_as = (was_only_moving ? superseded_prefix(task.name()) : saved_prefix(task.name())) + tried.brief();
    TRY(set_ref(project.repository.git, kept_as, tried));
    record.start = before.base;
    record.start_is_foreign =
        TRY(is_foreign(project.repository, TRY(committed_part_of(project.repository.git, before.base))));
    record.conflicts.clear();
    record.markers_in_history = false;
    loop.green = before.tip;
    loop.failure.clear();
    if (was_only_moving) loop.steps.pop_back();
    loop.notes.resize(std::min(loop.notes.size(), loop.steps.size()));
    TRY(move_branch(project, record, before.tip));
    say(fmt::format("the move did not end green, so {} is where it was before. The last try is saved as {}",
                    task.name().branch(), kept_as));
    return {};
}

Result<bool> is_foreign(const Repository& repository, const ObjectId& commit) {
    const auto head = TRY(find_commit(repository.git, "HEAD"));
    return !head || !TRY(is_ancestor(repository.git, commit, *head));
}

}  // namespace berm
