#pragma once

// `berm open` on a laptop, once the rig's gate has let the work through.

#include "laptop/git/branches.hpp"

namespace berm::laptop {

// `tip` is the rig's commit. A running task's snapshot is on no branch. Returns the worktree's path.
Result<Path> open_worktree(Mirrored& project, const TaskName& task, const ObjectId& tip, bool is_snapshot,
                           const std::optional<std::string>& chosen);

}  // namespace berm::laptop
