#pragma once

#include "tiers/tier.hpp"

namespace berm::native {

// Namespaces, seccomp and Landlock on the host's own kernel.
const Tier& tier();

}  // namespace berm::native
