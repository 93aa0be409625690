#pragma once

// Giving up capabilities, and reading back from /proc that a process has no privilege left.

#include <cstdint>

#include "base/path.hpp"

namespace berm::confine {

// The capabilities that a sandbox may keep.
enum class Keep : std::uint8_t {
    nothing,
    // For bringing work back, which reads a task's files whatever their modes. Other users' files stay closed.
    read_own_files,
    // For root of a virtual machine: what a package manager needs, and what lets the guest read any user's commands.
    administer_machine,
    // For a guest that made its own network namespace, where /proc/sys is read-only. The capability counts only there.
    bind_low_ports,
};

// Also forbids new privileges. The next exec must be as a user other than root, except in a virtual machine.
Result<> drop_capabilities(Keep keep);

// Reads back from a folder of /proc: no capabilities, no new privileges, a seccomp filter, and not root.
Result<> verify_unprivileged(const Path& process, Keep keep);

}  // namespace berm::confine
