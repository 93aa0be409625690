#pragma once

// Runs the attempts of a main task side by side, each in a process of its own, and then chooses the best.

#include "verdict/loop/driver.hpp"

namespace berm::cli {

// Stands in for `drive_loop`, and goes on with each attempt that is not green. True if the chosen one is green.
Result<bool> drive_attempts(const Project& project, Task& main, const Looping& looping);

}  // namespace berm::cli
