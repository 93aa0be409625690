#pragma once

// Moving a held task's branch between its sandboxes.

#include "task/store/project.hpp"

namespace berm {

// The step that `resume --onto` adds to a green loop.
constexpr const char* step_after_moving = "Resolve any conflict markers, and make the tests pass.";

// Makes the branch ready to go on from, and returns its tip: uncommitted edits in its own worktree are committed, with
// `onto` the work is moved there, and a loop's failed attempt is put back on top. Conflicts stay in the files, as
// markers.
Result<ObjectId> refresh_branch(const Project& project, Task& task, const std::optional<ObjectId>& onto);
// Takes what a loop has done since its last green commit off the branch, and keeps it as the attempt.
Result<> set_attempt_aside(const Project& project, const Task& task);
// Ends a loop that is not green. If it was moved onto a commit that it conflicts with, the move is undone too, so that
// no markers stay on the branch.
Result<> give_up_step(const Project& project, Task& task);
// The worktree that has the branch checked out moves with it. At the task's start, there is no branch.
Result<> move_branch(const Project& project, const TaskRecord& record, const ObjectId& to);
// Whether the history of the user's checkout lacks a commit.
Result<bool> is_foreign(const Repository& repository, const ObjectId& commit);

}  // namespace berm
