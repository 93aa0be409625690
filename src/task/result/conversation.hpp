#pragma once

#include "task/store/project.hpp"
#include "task/store/task.hpp"

// What an agent keeps in its home between one task's sandboxes. The host moves it, and reads none of it.
namespace berm {

// Where this path of the home is kept.
Path kept_path(const TaskFolder& folder, const Path& in_home);
bool has_conversation(const TaskFolder& folder);

// Takes it out of the task's latest sandbox, which has ended.
Result<> keep_conversation(const Project& project, const Task& task);

}  // namespace berm
