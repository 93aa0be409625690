#pragma once

#include "tiers/isolation.hpp"
#include "tiers/tier.hpp"

namespace berm::vm {

// The microVM and the full VM, which differ only in their monitors.
const Tier& tier(Isolation isolation);

// `berm vm setup`.
Command setup_command();
Diagnoses examine_machines(const Host& host);

}  // namespace berm::vm
