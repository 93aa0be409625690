#pragma once

// Does a laptop's call on the rig: brings the mirrors up to date, runs the command in one, and sends the work back.

#include "base/fd.hpp"
#include "commands/dispatch.hpp"

namespace berm::rig {

// `server` leads to `berm serve`, which passes messages on. Returns the command's exit status.
int work_for_laptop(Fd server, const std::vector<cli::Section>& commands, const cli::Runner& run);

}  // namespace berm::rig
