#pragma once

// Joins a stretch of history with another commit, by merging or by copying its commits, without a work tree.

#include "git/history.hpp"

namespace berm {

struct MergedTree {
    ObjectId tree;  // with markers where it conflicts
    Strings conflicts;
};
// Applies the difference from `base` to `theirs` to `ours`. Any later history that the two share counts as merged, as
// it does for git. All three are commits.
Result<MergedTree> merge_trees(const Repository& repository, const ObjectId& base, const ObjectId& ours,
                               const ObjectId& theirs);

// Those of `paths` that hold conflict markers in a commit.
Result<Strings> with_conflict_markers(const Repository& repository, const Strings& paths, const ObjectId& commit);

// Copies the commits that descend from the work's base, as `git rebase --rebase-merges` does. Authors and merges stay,
// and a commit that the new base has made empty is dropped. Nothing where a commit conflicts.
Result<std::optional<ObjectId>> transplant(const Repository& repository, const Work& work, const ObjectId& onto,
                                           bool sign);

struct Replay {
    bool squash = false;
    bool sign = false;
    bool may_rewrite = false;  // the work may take the place of commits that it rebased or amended
    std::string squashed_message;
    bool lists_subjects = true;  // of the squashed commits, beneath the message
};
struct Replayed {
    ObjectId tip;
    Strings conflicts;  // if any, `tip` is one commit that holds the markers
};
// Brings the work onto a commit. It is a fast-forward where that is possible. Otherwise the work's own commits are
// made anew there, and work that holds other people's commits gets a merge commit.
Result<Replayed> replay(const Repository& repository, const Work& work, const ObjectId& onto, const Replay& how);

// Whether every commit of the work builds on its base and is on no branch of the user's, so that copies do no harm.
Result<bool> has_only_own_commits(const Git& git, const Work& work, const ObjectId& onto);
// Whether the work has commits, but ends with the files that it began with. No file can then show that it was merged.
Result<bool> is_only_history(const Git& git, const Work& work);
// The arguments with which rev-list names the branches and tags that are no task's.
Strings users_refs_arguments();

}  // namespace berm
