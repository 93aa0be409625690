#pragma once

// The part of a call that does `merge`, `apply` and `open` in the user's checkout. The rig's gate says which work may
// be taken. How and where it lands is what the user typed.

#include "laptop/git/checkouts.hpp"

namespace berm::laptop {

std::unique_ptr<CallPart> taking_part(Call& call, Checkouts& checkouts);

}  // namespace berm::laptop
