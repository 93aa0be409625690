#pragma once

// Moves bytes between two channels. Between plain sockets, bulk moves by `splice` and is never copied.

#include "helpers/gateway/channel.hpp"

namespace berm::gateway {

// Called with each piece, and with an empty one at the end.
using Rewrite = std::function<std::string(std::string_view)>;

// Both directions, until both have ended. Either may end first.
Result<> relay(Channel& task, Channel& server, const Rewrite& replies = {});

// Exactly this many bytes, in one direction.
Result<> relay_bytes(Channel& from, Channel& to, std::uint64_t count);

}  // namespace berm::gateway
