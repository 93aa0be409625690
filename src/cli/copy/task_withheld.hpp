#pragma once

// What may not be handed to one task.

#include "commands/copy/withheld.hpp"
#include "task/store/project.hpp"

namespace berm::cli {

// What was hidden when the task's sandbox started stays so, and what the project hides now counts too.
Result<Withheld> withheld_from(const Project& project, const Task& task, Withheld::Secrets secrets);

}  // namespace berm::cli
