#pragma once

// Tries a tier for `berm doctor`. Only a sandbox that starts and runs a command proves anything.

#include "tiers/tier.hpp"

namespace berm {

struct TrialSandbox {
    Features features;
    Strings notices;
};
Result<TrialSandbox> try_sandbox(const Host& host, const Tier& tier, const Settings& settings);

// The line in `berm doctor` for a tier that needs one program.
Diagnosis examine_engine(const Host& host, const Tier& tier, const std::string& program);

}  // namespace berm
