#pragma once

// Which of the laptop's files may go to a task, by the laptop's own reading of the project.

#include "commands/copy/withheld.hpp"
#include "laptop/call.hpp"

namespace berm::laptop {

Result<cli::Withheld> withheld_in(const Call& call, cli::Withheld::Secrets secrets);

}  // namespace berm::laptop
