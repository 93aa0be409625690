#pragma once

#include <cstdint>

#include "base/path.hpp"

namespace berm::confine {

// The capabilities that a sandbox may keep.
enum class Keep : std::uint8_t {
    nothing,
    // For the export: it reads the task's own files whatever their modes. Other users' files are not affected.
    read_own_files,
    // For root of a virtual machine: what a package manager needs, and the guest to read other users' commands.
    administer_machine,
    // For a guest that made its own network namespace, where /proc/sys is read-only. It counts there alone.
    bind_low_ports,
};

// Takes effect at the next exec, which must be as a user other than root, except in a machine.
Result<> drop_capabilities(Keep keep);

// Reads back from a folder of /proc: no capabilities, no new privileges, a seccomp filter, and not root.
Result<> verify_unprivileged(const Path& process, Keep keep);

}  // namespace berm::confine
