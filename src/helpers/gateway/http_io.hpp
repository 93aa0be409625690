#pragma once

// Reads HTTP heads and bodies from a channel, and passes bodies on.

#include "helpers/gateway/http.hpp"
#include "helpers/gateway/relay.hpp"

namespace berm::gateway {

// The head with its closing empty line. Empty if the peer ended before it sent anything.
Result<std::string> read_head(Channel& channel, Deadline deadline);

// Hands over a body piece by piece, as it arrives. Trailers are dropped.
Result<> read_body(Channel& channel, Framing framing, Deadline deadline,
                   const std::function<Result<>(std::string_view)>& take);
Result<std::string> read_whole_body(Channel& channel, Framing framing, Deadline deadline, std::size_t longest);

// Streams a body, in chunks if `chunked`. `observe` sees each piece after it was written, so it holds none up.
Result<> forward_body(Channel& from, Framing framing, Channel& to, bool chunked, const Rewrite& rewrite = {},
                      const std::function<void(std::string_view)>& observe = {});

}  // namespace berm::gateway
