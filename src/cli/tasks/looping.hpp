#pragma once

#include "cli/commands/commands.hpp"
#include "task/launch/launch.hpp"

namespace berm::cli {

constexpr OptionSpec accept_in_loop_option{
    "accept", Takes::value, "KIND",
    "Count a loop's step as done in spite of changed-test or already-failing; merge still asks"};
Result<Strings> accepted_in_loop(const Arguments& arguments);

// Drives a held task's loop here, or in the background. Returns the status to exit with.
Result<int> run_loop(const Project& project, Task& task, Attachment attachment);

}  // namespace berm::cli
