#pragma once

#include "protocol/messages.hpp"

namespace berm::guest {

// The walls that process 1 puts up for itself and all that it starts.
Result<protocol::Ready> confine_self(const protocol::Configure& settings);

}  // namespace berm::guest
