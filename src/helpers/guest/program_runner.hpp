#pragma once

#include "protocol/machine_messages.hpp"

namespace berm::guest {

// Runs the host's programs, one after another, until the host is gone.
Result<> run_programs(protocol::RunnerLink::Peer& host);

}  // namespace berm::guest
