#pragma once

// Clears from a laptop's shelf what no task needs any more. The caller holds the shelf's lock.

#include "protocol/loan_messages.hpp"
#include "settings/lent.hpp"

namespace berm::rig {

// It names each agent's latest context, which stays so that the next start need only send what has changed.
inline Path latest_contexts(const Shelf& shelf) {
    return shelf.folder() / "latest";
}

Result<protocol::StillLent> tidy_shelf(const Host& host, const Shelf& shelf);

}  // namespace berm::rig
