#pragma once

// The process between berm and ssh. It keeps the call alive while berm is busy, blocked on a pager or suspended, and
// ends ssh however berm ends.

#include "base/process.hpp"

namespace berm::laptop {

// For a forked child. Returns ssh's status.
int relay_to_ssh(const Invocation& ssh, Fd frames, Fd output, Fd errors);

}  // namespace berm::laptop
