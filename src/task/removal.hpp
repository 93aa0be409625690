#pragma once

#include "task/project.hpp"

namespace berm {

// What would be lost with a task, in words; nothing if all its work has been taken. The caller holds it, settled.
Result<std::optional<std::string>> work_at_stake(const Project& project, Task& task);

// Removes the branch, the refs, the worktree that `berm open` made, and the folder. The caller holds the task.
Result<> remove_task(const Project& project, const Task& task);

// Leaves only the log. The record goes first, so that a killed removal leaves no half of a task.
Result<> empty_task_folder(const TaskFolder& folder);
Result<> remove_task_folder(const TaskFolder& folder);

}  // namespace berm
