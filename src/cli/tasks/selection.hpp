#pragma once

#include "cli/commands/commands.hpp"
#include "cli/json_output.hpp"
#include "task/store/project.hpp"

// Which task a command is about.
namespace berm::cli {

// The one named, or else the newest.
Result<Task> task_to_look_at(const Project& project, const std::optional<std::string>& name);
// The one named, or else the only one.
Result<Task> task_to_change(const Project& project, const std::optional<std::string>& name);

// Its work, or with --attempt, its loop's failed attempt.
Result<Work> work_to_look_at(const Project& project, Task& task, const Arguments& arguments);

// Newest first. A task that cannot be opened is named on standard error.
Result<std::vector<TaskView>> view_all(const Project& project);

// The verdicts of the views, under the project's present configuration.
Result<> add_verdicts(const Project& project, std::span<TaskView> views);

}  // namespace berm::cli
