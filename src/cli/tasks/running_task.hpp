#pragma once

#include <memory>

#include "protocol/terminal_messages.hpp"
#include "task/store/task.hpp"

// Reaching a task that another process started.
namespace berm::cli {

// Nothing if the task is not running.
Result<std::unique_ptr<protocol::SupervisorLink>> reach_supervisor(const Task& task);
// Returns once the task is not running, with its summary if this call is what ended it.
Result<Strings> stop_task(const Task& task);
Failure not_running(const Task& task);

}  // namespace berm::cli
