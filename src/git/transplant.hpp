#pragma once

#include "git/merging.hpp"

// Copies commits onto another base, as `git rebase --rebase-merges` does, but with no work tree.
namespace berm {

// Copies the commits that descend from the work's base. Authors and merges stay, and a commit that the new base has
// made empty is dropped. Nothing where a commit conflicts.
Result<std::optional<ObjectId>> transplant(const Repository& repository, const Work& work, const ObjectId& onto,
                                           bool sign);

// The two halves of one run of `git merge-tree`.
Strings merge_tree_arguments(const ObjectId& ours, const ObjectId& theirs);
Result<MergedTree> merged_tree_of(const Result<Captured>& outcome);

}  // namespace berm
