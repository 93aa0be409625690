#pragma once

// Finds or downloads a kernel for the machines, and packs its drivers.

#include "tiers/vm/machine_setup.hpp"

namespace berm::vm {

struct KernelSource {
    std::vector<Path> files;  // packages, or one kernel. With none: the host's own, or the distribution's
    std::optional<Path> modules;
};

// Puts a kernel and its drivers into the set-up's files, and sets its version. Tells the user each step.
Result<> install_kernel(const KernelSource& source, MachineSetup& setup, const Path& scratch);

// Where system programs are. The user's PATH may lack the first two, and may lead into a project.
constexpr const char* system_search_path = "/usr/sbin:/sbin:/usr/bin:/bin";

}  // namespace berm::vm
