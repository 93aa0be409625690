#pragma once

#include "protocol/gateway_messages.hpp"

namespace berm::gateway {

// Confines this process, then serves the connections that come through the gateway socket, each on a thread of its own,
// until the supervisor says Stop or hangs up.
Result<> serve(const protocol::GatewayLink::Peer& supervisor);

}  // namespace berm::gateway
