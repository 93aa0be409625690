#pragma once

// Serves the gateway's requests for connections and for the system's certificate authorities.

#include "protocol/gateway_messages.hpp"

namespace berm::dialler {

// The request as far as the supervisor's rules allow it, whatever the gateway asked for.
Result<protocol::Dial> allowed_part(protocol::Dial wanted, const protocol::SetUpDialler& rules);

// Confines this process, and answers each request on a thread of its own until the supervisor hangs up.
Result<> serve(const protocol::DiallerLink::Peer& supervisor);

}  // namespace berm::dialler
