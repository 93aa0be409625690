#pragma once

#include "tiers/vm/kernel.hpp"

namespace berm::vm {

// Prepares a kernel, and boots it on each monitor that is installed. The set-up replaces the last only if one of them
// boots.
Result<MachineSetup> set_up(const KernelSource& source, const Path& data, std::string_view search_path);

std::optional<Path> find_monitor(const MonitorFacts& monitor, std::string_view search_path);
// "booted in 310ms with KVM".
std::string describe(const Proof& proof);

}  // namespace berm::vm
