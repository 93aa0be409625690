#pragma once

#include "protocol/link.hpp"

namespace berm::guest {

// Runs the host's programs, one after another, until the host is gone.
Result<> keep_programs(protocol::Link& host);

}  // namespace berm::guest
