#pragma once

// Reaches the supervisor of a task that another process started.

#include "protocol/terminal_messages.hpp"
#include "task/store/task.hpp"

namespace berm::cli {

// Null if the task is not running.
Result<std::unique_ptr<protocol::SupervisorLink>> reach_supervisor(const Task& task);
// Returns once the task is not running, with its summary if this call ended the task.
Result<Strings> stop_task(const Task& task);
Failure not_running(const Task& task);

}  // namespace berm::cli
