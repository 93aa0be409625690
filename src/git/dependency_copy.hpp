#pragma once

// Gives a worktree that `berm open` made the dependencies that the user has installed, so that its tests run.

#include "git/repository.hpp"

namespace berm {

// They are copies, since a link would let an install there change the user's own. What in them names the checkout,
// such as an editable install, names the worktree instead. Tells the user what was copied, or why not.
void copy_dependencies(const Repository& checkout, const Repository& opened);

}  // namespace berm
