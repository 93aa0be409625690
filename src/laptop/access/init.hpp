#pragma once

// The laptop's side of `berm init`. It makes and writes each file itself, since agents and editors on the laptop obey
// them. They then go to the rig with the checkout, to be tried there.

#include "laptop/call.hpp"

namespace berm::laptop {

std::unique_ptr<CallPart> init_part(Call& call);

}  // namespace berm::laptop
