#pragma once

// The microVM and full VM tiers, which differ only in their monitors.

#include "tiers/tier.hpp"

namespace berm::vm {

const Tier& tier(Isolation isolation);

// `berm vm setup`.
Command setup_command();
Diagnoses examine_machines(const Host& host);

}  // namespace berm::vm
