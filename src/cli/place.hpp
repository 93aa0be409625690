#pragma once

#include "cli/commands/commands.hpp"

namespace berm::cli {

// Goes to the project that --repo names. Without that, it goes to one that --repo has named from this folder before,
// if the task is there and not here.
Result<> go_to_project(const Command& command, const Arguments& arguments);
// Setup, services and verification start at the project's top. One that is typed in a folder beneath it means that
// folder.
Result<Options> with_commands_anchored(const Options& typed);

}  // namespace berm::cli
