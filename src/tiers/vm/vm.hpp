#pragma once

#include "rules/isolation.hpp"
#include "tiers/tier.hpp"

namespace berm::vm {

// The microVM and the full VM, which differ only in their monitors.
const Tier& tier(Isolation isolation);

}  // namespace berm::vm
