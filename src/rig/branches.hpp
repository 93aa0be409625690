#pragma once

// The tasks' branches in a mirror: taking in the user's commits on them, and listing them for the laptop.

#include "git/repository.hpp"
#include "protocol/rig_messages.hpp"

namespace berm::rig {

// Returns the tasks whose later work conflicts with the edit.
Result<Strings> take_edits(const Repository& repository, const std::vector<protocol::BranchEdit>& edits);
// Fills in the series, the listing and the refs.
Result<> list_branches(const Repository& repository, std::uint64_t last_listing, protocol::ReturnedWork& into);

}  // namespace berm::rig
