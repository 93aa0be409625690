#pragma once

// Keeps the laptop's agent/NAME branches in step with a rig's. A commit of the user's own is never dropped from one,
// and no checkout's files are changed.

#include "laptop/git/mirrored.hpp"
#include "settings/task_name.hpp"

namespace berm::laptop {

// What it means that the rig no longer lists a branch.
enum class Absence : std::uint8_t { removed, unexplained };

// The repository must have the tips' objects. Returns what the user must know.
Result<Strings> follow_branches(Mirrored& mirrored, const std::map<TaskName, ObjectId>& tips,
                                const std::vector<protocol::Fact>& edits, Absence absence);
// The same for the other refs that a task leaves, such as its stashes and a loop's failed attempt.
Result<> follow_saved(Mirrored& mirrored, const std::vector<protocol::Fact>& saved, Absence absence);
// Whether moving the branch to the rig's tip would drop nothing of the user's.
Result<bool> may_follow(Mirrored& mirrored, const TaskBranch& branch, const ObjectId& tip);
// Moves the branch there, and notes that it is in step.
Result<> follow(Mirrored& mirrored, const TaskName& task, const TaskBranch& branch, const ObjectId& tip);

}  // namespace berm::laptop
