#pragma once

// Shows a sandbox the repositories that --with adds to its task. Each is a share made of that repository's own layers.

#include "task/launch/start.hpp"

namespace berm {

// Puts each on record too. Returns the leases on their layers, which must last as long as the sandbox.
Result<std::vector<Fd>> add_repositories(const TaskContext& context, const Start& start, const Tier& tier, Plan& plan);

}  // namespace berm
