#pragma once

#include "protocol/guest_messages.hpp"

namespace berm::guest {

// Confines this process, then runs the host's commands until the first of them ends.
Result<> serve(protocol::HostLink& host);

}  // namespace berm::guest
