#pragma once

// The paths that a task may not change: finding them in a commit, and putting them back as they were.

#include "boundary/view/globs.hpp"
#include "git/history.hpp"
#include "layers/layer_store.hpp"

namespace berm {

// The frozen globs, and also what the commit's frozen links lead to within the project.
Result<Globs> with_link_targets(const Git& git, const Path& prefix, const ObjectId& commit, const Globs& frozen);

// The fewest folders and files that cover what is frozen in a commit: the folders first, and then the highest files.
// They are relative to the project, in which the repository is at `prefix`.
Result<std::vector<Path>> frozen_roots(LayerStore& store, const Git& git, const Path& prefix, const ObjectId& commit,
                                       const Globs& frozen);

// What makes these paths, and the submodules that hold one, as they are in the work's base.
Result<std::vector<Change>> changes_to_put_back(const Git& git, const Work& work, const std::set<Path>& paths);
// A commit on top of `commit` with those changes, or that commit if there are none.
Result<ObjectId> with_files(const Repository& repository, const ObjectId& commit, const std::vector<Change>& files,
                            const Path& scratch);

}  // namespace berm
