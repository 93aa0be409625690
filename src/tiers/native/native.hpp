#pragma once

// The native tier: namespaces, seccomp and Landlock on the host's own kernel.

#include "tiers/tier.hpp"

namespace berm::native {

const Tier& tier();

}  // namespace berm::native
