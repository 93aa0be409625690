#pragma once

// Turns what `docker compose config` printed into services, and names whatever would open the host.

#include "protocol/inspect_messages.hpp"

namespace berm {

Result<Composition> parse_composition(const protocol::ParseComposition& request);

}  // namespace berm
