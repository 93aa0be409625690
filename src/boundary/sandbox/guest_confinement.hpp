#pragma once

#include <sys/resource.h>

#include "protocol/guest_messages.hpp"

namespace berm::confine {

// The walls that process 1 puts up for itself and all that it starts.
Result<protocol::Ready> confine_self(const protocol::Configure& settings);
// Whether the command rules need the Tracer.
bool must_trace(const protocol::Configure& settings);
Result<> lower_limit(__rlimit_resource resource, rlim_t most);

}  // namespace berm::confine
