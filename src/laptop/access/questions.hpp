#pragma once

// The part of a call that puts the laptop's own questions on the terminal: whether to listen on a port, and whether to
// hand in a pasted file. A task's questions concern only the rig, which asks them itself.

#include "laptop/access/ports.hpp"

namespace berm::laptop {

std::unique_ptr<CallPart> questions_part(Call& call, Ports& ports);

}  // namespace berm::laptop
