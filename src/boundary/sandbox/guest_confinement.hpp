#pragma once

// How the guest, process 1 of a sandbox, confines itself and all that it starts.

#include <sys/resource.h>

#include "protocol/guest_messages.hpp"

namespace berm::confine {

// Applies seccomp and Landlock, then reads back that no privilege is left.
Result<protocol::Ready> confine_self(const protocol::Configure& settings);
// Whether the command rules need the Tracer.
bool must_trace(const protocol::Configure& settings);
Result<> lower_limit(__rlimit_resource resource, rlim_t most);

}  // namespace berm::confine
