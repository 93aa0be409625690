#pragma once

// Asks a task's supervisor how the task is doing, and words the answer, alike for `ls`, `watch` and `show`.

#include "protocol/terminal_messages.hpp"
#include "task/store/task.hpp"

namespace berm::cli {

// Nothing where no supervisor answers, as between the rounds of a loop.
std::optional<protocol::Status> status_of_task(const Path& task_folder);
// The supervisor's answer to a reply.
Result<protocol::Finished> pass_reply(const Path& task_folder, const protocol::Reply& reply);
Result<> publish_to_laptop(const Path& task_folder, PublishedPort port);

// "working", "idle" or "waiting" for a running task, and the name of its state for any other.
std::string_view activity_of(TaskState state, const std::optional<protocol::Status>& status);
// A line for each port that a task serves, and for each of the host's that it missed, with what to type.
Strings port_lines(const TaskName& name, const std::optional<protocol::Status>& status);

}  // namespace berm::cli
