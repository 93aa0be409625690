#pragma once

// Finds the task that a command is about, and what there is to show of it.

#include "cli/commands/commands.hpp"
#include "cli/json_output.hpp"
#include "task/store/project.hpp"

namespace berm::cli {

// The named task, or else the newest.
Result<Task> task_to_look_at(const Project& project, const std::optional<std::string>& name);
Result<Task> only_task_or_named(const Project& project, const std::optional<std::string>& name);
// Like `only_task_or_named`, but refuses the part of a task that was started in another repository.
Result<Task> task_to_change(const Project& project, const std::optional<std::string>& name);

// The task's work, or with --attempt, its loop's failed attempt.
Result<Work> work_to_look_at(const Project& project, Task& task, const Arguments& arguments);

// Newest first. A task that cannot be opened is named on standard error.
Result<std::vector<TaskView>> view_all(const Project& project);

// Fills in each view's verdict, under the project's present configuration.
Result<> add_verdicts(const Project& project, std::span<TaskView> views);

}  // namespace berm::cli
