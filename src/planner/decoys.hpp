#pragma once

#include "boundary/plan.hpp"

// Made-up credentials in an untrusted task's home, where a thief would look.
namespace berm {

void plant_decoys(Plan& plan);
// As in "SSH key". The path is one of a plan's decoys.
std::string_view decoy_title(const Path& path);

}  // namespace berm
