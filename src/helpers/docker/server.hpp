#pragma once

#include "protocol/container_messages.hpp"

namespace berm::docker {

// Serves the connections that come through the connection socket. Once the supervisor's link closes, for whatever
// reason, it removes all that the task has in the engine.
Result<> serve(const protocol::FilterLink::Peer& supervisor);

}  // namespace berm::docker
