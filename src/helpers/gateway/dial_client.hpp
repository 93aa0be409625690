#pragma once

// The gateway can open no file and no connection. It asks the dialler for each.

#include "protocol/gateway_messages.hpp"

namespace berm::gateway {

// The wait ends early once `cancelled` is readable. A refusal has the code answer_is_no.
Result<Fd> ask_dialler(const protocol::DialRequest& request, const Fd& cancelled, Duration patience);

}  // namespace berm::gateway
