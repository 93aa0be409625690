#pragma once

// The worktrees that `berm open` makes on a laptop, once the rig's gate has let the work through.

#include "laptop/git/branches.hpp"

namespace berm::laptop {

// `tip` is the rig's commit. A running task's snapshot is on no branch. Returns the worktree's path.
Result<Path> open_worktree(Mirrored& project, const TaskName& task, const ObjectId& tip, bool is_snapshot,
                           const std::optional<std::string>& chosen);

// The ref that says that berm made a worktree for the task, and at which commit.
std::string opened_mark(const Mirrored& project, const TaskName& task);

// For `resume`, which takes the user's edits in.
Result<> commit_opened_edits(const Mirrored& project, const TaskName& task, const Path& scratch);
Result<std::optional<Path>> worktree_with_edits(const Mirrored& project, const TaskName& task);
// Removes the worktree if berm made it, and it holds nothing but the branch's files.
Result<> remove_idle_worktree(const Mirrored& project, const TaskName& task);

}  // namespace berm::laptop
