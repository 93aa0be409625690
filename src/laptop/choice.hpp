#pragma once

// Decides on which machine a command runs.

#include "settings/command.hpp"

namespace berm::laptop {

// Nothing for this machine. `tasks_here` lists the project's local tasks, and is empty in a build that can have none.
Result<std::optional<std::string>> choose_rig(const Command& command, const Arguments& arguments,
                                              const std::function<Strings()>& tasks_here);

}  // namespace berm::laptop
