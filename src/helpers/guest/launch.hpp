#pragma once

#include "base/fd.hpp"
#include "protocol/guest_messages.hpp"

namespace berm::guest {

// The command's ends of what a session opened.
struct Launch {
    std::array<Fd, 3> standard;
    Fd terminal;
    Fd report;  // takes the seccomp listener or the tracer's gate, or the reason for a failure, and is closed just
                // before the exec
};

// Turns a forked child of the guest into the command. Returns only with the status to exit with.
int launch_command(const protocol::Spawn& spawn, const protocol::Configure& settings, Launch& launch);

}  // namespace berm::guest
