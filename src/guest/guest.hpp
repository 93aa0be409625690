#pragma once

#include "protocol/link.hpp"

namespace berm::guest {

// Confines this process, then runs the host's commands until the first of them ends.
Result<> serve(protocol::Link& host);

}  // namespace berm::guest
