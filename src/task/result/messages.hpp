#pragma once

// The messages of the commits that berm itself makes of a task's work.

#include "task/store/record.hpp"

namespace berm {

// What `resume` tells an agent that was given nothing new to do.
constexpr const char* prompt_to_go_on = "Go on with the task.";

// The line that every such message has: as its subject, or beneath the one that the task's prompt gives.
std::string origin_line(const TaskName& name);
std::string commit_message(const TaskRecord& record);

}  // namespace berm
