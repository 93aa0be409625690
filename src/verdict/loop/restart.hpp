#pragma once

// Has the user's systemd resume a loop after the machine restarts, through a unit that lasts as long as the loop runs.

#include "task/store/project.hpp"

namespace berm {

// Fails where the loop could not go on by itself, as with a key that only this shell has.
Result<> enable_restart(const Project& project, const Task& task);
// Leaves the unit in place while the machine is shutting down.
void disable_restart(const Project& project, const Task& task);

}  // namespace berm
