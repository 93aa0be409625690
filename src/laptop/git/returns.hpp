#pragma once

// The part of a call that takes in the tasks' branches. Their objects are checked in quarantine, as a sandbox's are.

#include "laptop/git/checkouts.hpp"

namespace berm::laptop {

std::unique_ptr<CallPart> returns_part(Call& call, Checkouts& checkouts);

}  // namespace berm::laptop
