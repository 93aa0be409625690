#pragma once

// The worktrees that `berm open` makes on a laptop, once the rig's gate has let the work through.

#include "laptop/git/branches.hpp"

namespace berm::laptop {

// `tip` is the rig's commit. A running task's snapshot is on no branch. Returns the worktree's path.
Result<Path> open_worktree(Mirrored& project, const TaskName& task, const ObjectId& tip, bool is_snapshot,
                           const std::optional<std::string>& chosen);

// For `resume`, which takes the user's edits in.
Result<> commit_opened_edits(const Mirrored& project, const TaskName& task, const Path& scratch);
Result<std::optional<Path>> worktree_with_edits(const Mirrored& project, const TaskName& task);
// Removes the worktrees that berm made for other tasks than these, unless they hold files of the user's.
Result<> remove_idle_worktrees(const Mirrored& project, const Strings& tasks);

}  // namespace berm::laptop
