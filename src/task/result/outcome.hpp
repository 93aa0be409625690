#pragma once

// A task's work: bringing it out of its sandbox, and finding it afterwards.

#include "git/merging.hpp"
#include "task/store/project.hpp"

namespace berm {

// Ends the task's sandbox if it still lives, imports what it left, and moves the branch. The caller holds the task.
// If this fails, the layer is still there and the next call tries again.
Result<> bring_back(const Project& project, Task& task);

// Holds a task that is not running, and brings back its work if its supervisor could not.
Result<> hold_settled(const Project& project, Task& task);

// The task's own work. For a running task it is a snapshot, which is on no branch. For a loop in which no step
// passed, it is the attempt.
Result<Work> work_of(const Project& project, Task& task);
// The work as a verdict sees it. A task that dropped the user's uncommitted work must still pass the tests in that.
Result<Work> work_to_judge(const Project& project, const TaskRecord& record, const Work& work);
// What a loop did after its last green commit, if it ended without another.
Result<std::optional<ObjectId>> attempt_of(const Project& project, const TaskRecord& record);

// The work less what was merged or applied before, if the checkout still has that: edits can be thrown away, and a
// merge undone.
Result<Work> part_not_in_checkout(const Project& project, const TaskRecord& record, const Work& work);
// The work less what was merged before, if the history of `commit` has that.
Result<Work> part_not_in(const Project& project, const TaskRecord& record, const Work& work, const ObjectId& commit);

// For the commits that berm itself makes of a task's work.
std::string commit_message(const TaskName& name);

// The refs of commits that are not on the task's branch begin with this.
std::string saved_prefix(const TaskName& name);
std::string saved_tags_prefix(const TaskName& name);  // beneath `saved_prefix`
// The prefix for commits that were amended, rebased or reset away. They never hold up removing a merged task.
std::string superseded_prefix(const TaskName& name);

}  // namespace berm
