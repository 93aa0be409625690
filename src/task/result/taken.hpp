#pragma once

// Finds the part of a task's work that the user has not merged or applied yet.

#include "task/store/project.hpp"

namespace berm {

// The work less what was merged or applied before, if the checkout still has that: edits can be thrown away, and a
// merge undone.
Result<Work> part_not_in_checkout(const Project& project, const TaskRecord& record, const Work& work);
// The work less what was merged before, if the history of `commit` has that.
Result<Work> part_not_in(const Project& project, const TaskRecord& record, const Work& work, const ObjectId& commit);

// What was last taken as uncommitted edits, from the start that the task had then. Nothing if commits were taken since.
Result<std::optional<Work>> applied_work(const Git& git, const TaskRecord& record);

// Records that a snapshot of a running task was applied.
Result<> note_applied_snapshot(const Git& git, Task& task, const Work& snapshot);

}  // namespace berm
