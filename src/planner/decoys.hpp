#pragma once

// Made-up credentials in an untrusted task's home, where a thief would look.

#include "boundary/plan.hpp"

namespace berm {

void plant_decoys(Plan& plan);
// What a decoy pretends to be, as in "SSH key". The path must be one of a plan's decoys.
std::string_view decoy_title(const Path& path);

}  // namespace berm
