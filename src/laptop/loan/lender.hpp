#pragma once

// The part of a call that lends the laptop's settings, named files and keys, and an agent's instructions, and that
// takes the agent's memory back.

#include "laptop/call.hpp"

namespace berm::laptop {

// It must come after the part that sends the checkouts, which notes what is hidden.
std::unique_ptr<CallPart> lender_part(Call& call);

}  // namespace berm::laptop
