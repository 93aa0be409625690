#pragma once

#include "task/launch.hpp"

namespace berm::cli {

// Drives a held task's loop here, or in the background. Returns the status to exit with.
Result<int> run_loop(const Project& project, Task& task, Attachment attachment);

}  // namespace berm::cli
