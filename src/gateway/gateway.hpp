#pragma once

#include "protocol/link.hpp"

namespace berm::gateway {

// Confines this process, then serves the connections that come through the hatch, each on a thread of its own, until
// the supervisor says Stop or hangs up. The caller must then leave with _exit.
Result<> serve(protocol::Link& supervisor, const Fd& hatch, Fd login);

}  // namespace berm::gateway
