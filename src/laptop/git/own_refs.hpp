#pragma once

// Changes the refs that berm keeps for a rig, tasks' branches among them.

#include "git/repository.hpp"

namespace berm::laptop {

// `orders` are for `git update-ref --stdin`. A laptop that was switched off may have left a lock on one of those refs,
// which is removed once nobody has let go of it for two seconds.
Result<> update_own_refs(const Repository& repository, const std::string& reason, const std::string& orders);

}  // namespace berm::laptop
