#pragma once

#include "task/project.hpp"

namespace berm {

// Makes a held task's branch ready to go on from, and returns its tip: uncommitted edits in its own worktree are
// committed, and with `onto` the work is moved there. Conflicts stay in the files, as markers.
Result<ObjectId> refresh_branch(const Project& project, Task& task, const std::optional<ObjectId>& onto);

}  // namespace berm
