#pragma once

#include "protocol/link.hpp"

namespace berm::docker {

// Serves the connections that come through the hatch. Once the supervisor's link closes, for whatever reason, it
// removes all that the task has in the engine.
Result<> serve(protocol::Link& supervisor, const Fd& hatch);

}  // namespace berm::docker
