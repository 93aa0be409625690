#pragma once

// `berm doctor` on a laptop: it checks both ends, and can put berm on the rig.

#include "base/host.hpp"
#include "protocol/diagnosis.hpp"
#include "settings/command.hpp"

namespace berm::laptop {

// Without a rig, it checks the laptop alone.
Result<int> doctor(const std::optional<std::string>& rig, const Command& command, Arguments arguments);

Diagnoses examine_laptop(const Host& host);

}  // namespace berm::laptop
