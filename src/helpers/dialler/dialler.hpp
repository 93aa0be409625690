#pragma once

// Serves the gateway's requests for connections and for the system's certificate authorities.

#include "protocol/gateway_messages.hpp"

namespace berm::dialler {

// Confines this process, and answers each request on a thread of its own until the supervisor hangs up.
Result<> serve(const protocol::DiallerLink::Peer& supervisor);

}  // namespace berm::dialler
