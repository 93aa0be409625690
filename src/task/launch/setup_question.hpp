#pragma once

// Asks the user whether setup on a task's files may make requests of its own.

#include "task/launch/headless.hpp"

namespace berm {

// The presets, such as "@npm", for which the user has said yes in this task.
Strings presets_approved_for_setup(const TaskRecord& record);

// False at once without a terminal. A yes is kept in the task's record.
bool approve_for_setup(const TaskContext& context, const std::string& preset, const std::string& request);

}  // namespace berm
