#pragma once

// A task's work: bringing it out of its sandbox, and finding it afterwards.

#include "git/merging.hpp"
#include "task/store/project.hpp"

namespace berm {

// Ends the task's sandbox if it still lives, imports what it left, and moves the branch. The caller holds the task.
// If this fails, the layer is still there and the next call tries again.
// Gives what `work_of` would, in the usual case where that is known without asking git.
Result<std::optional<Work>> bring_back(const Project& project, Task& task);

// Holds a task that is not running, and brings back its work if its supervisor could not.
Result<> hold_settled(const Project& project, Task& task);

// Like `hold_settled`, but a task that is running is left to run. Its work is then a snapshot.
Result<> hold_unless_running(const Project& project, Task& task);

// What a running task has done so far.
struct TaskSnapshot {
    Work work;
    Work seen;  // from the sandbox's HEAD to a commit of its files, as the task sees them
    bool is_midway = false;
};
Result<TaskSnapshot> snapshot_of(const Project& project, const Task& task);

// The task's own work. For a running task it is a snapshot, which is on no branch. For a loop in which no step
// passed, it is the attempt.
Result<Work> work_of(const Project& project, Task& task);
// The work of a result that was built on `start`.
Result<Work> work_since(const Repository& repository, const TaskRecord& record, const ObjectId& start,
                        const ObjectId& tip);
// Whether a task that goes on from `tip` should see that commit as the user's uncommitted work.
bool ends_in_users_work(const TaskRecord& record, const ObjectId& tip);
// The work as a verdict sees it. A task that dropped the user's uncommitted work must still pass the tests in that.
Result<Work> work_to_judge(const Project& project, const TaskRecord& record, const Work& work);
// What a loop did after its last green commit, if it ended without another.
Result<std::optional<ObjectId>> attempt_of(const Project& project, const TaskRecord& record);

// The refs of commits that are not on the task's branch begin with this.
std::string saved_prefix(const TaskName& name);
std::string saved_tags_prefix(const TaskName& name);  // beneath `saved_prefix`
// The prefix for commits that were amended, rebased or reset away. They never hold up removing a merged task.
std::string superseded_prefix(const TaskName& name);

}  // namespace berm
