#pragma once

// The laptop's side of `berm cp`. It reads or writes the one path that was typed, once.

#include "laptop/call.hpp"

namespace berm::laptop {

std::unique_ptr<CallPart> copy_part(Call& call);

}  // namespace berm::laptop
