#pragma once

// Looks a host up, checks every address of it, and connects to one that it checked.

#include "protocol/gateway_messages.hpp"

namespace berm::dialler {

// With a proxy, the connection is to that. A refusal has the code answer_is_no. It gives up if `asker` is closed.
Result<Fd> dial(const protocol::Dial& wanted, const HostNetwork& host, const Fd& asker);

}  // namespace berm::dialler
