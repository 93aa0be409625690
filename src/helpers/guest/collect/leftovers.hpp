#pragma once

#include "helpers/guest/collect/clean_git.hpp"

namespace berm::guest {

// One of the task's work trees.
struct WorkTree {
    Path top;
    Path git_directory;              // the task's own, for its index
    Path layer;                      // has each file that the task wrote there, at the same path
    std::optional<Strings> changed;  // nothing stands for everything
    bool has_own_index = false;
    std::vector<Path> others;  // the work trees that lie inside it
};

struct Leftovers {
    protocol::FilesCommitted committed;
    std::vector<protocol::PathNote> notes;
};

// Commits what `git add -A` would, less the paths that it gives a note on. `git` is fresh from the start's directory.
Result<Leftovers> commit_leftovers(const protocol::OpenRepository& given, const CleanGit& git, const WorkTree& tree,
                                   const protocol::CommitFiles& request);

}  // namespace berm::guest
