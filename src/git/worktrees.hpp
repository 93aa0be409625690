#pragma once

// Lists a repository's worktrees.

#include "boundary/git/git.hpp"
#include "git/repository.hpp"

namespace berm {

// The lines of `git worktree list --porcelain`, such as "worktree PATH" and "branch REF". A path may hold newlines.
Result<Strings> worktree_facts(const Git& git);

// Commits what is uncommitted in a worktree of a task's branch, which stands at `tip`. Returns the new tip.
Result<ObjectId> commit_edits(const Repository& opened, const ObjectId& tip, const Path& scratch_folder);

}  // namespace berm
