#pragma once

// `berm serve`, which a laptop starts over ssh. It stands in for the user's terminal and shell, and never blocks. A
// fork of it, the worker, does all else.

#include "commands/dispatch.hpp"

namespace berm::rig {

// Returns the exit status.
int serve(std::string_view laptops_version, const std::vector<cli::Section>& commands, const cli::Runner& run);

}  // namespace berm::rig
