#pragma once

#include <chrono>

#include "tiers/kept_files.hpp"

namespace berm {

// A worktree among a task's kept files is a plain folder in its later sandboxes, so no commit saves what is written
// there. This names those that were written to since `started`, or are among `known`, as the summary spells them.
// `layer` has the project's part of the sandbox that has just ended.
Strings edited_former_worktrees(const KeptFiles& kept, const Path& layer, std::chrono::system_clock::time_point started,
                                const Strings& known);

}  // namespace berm
