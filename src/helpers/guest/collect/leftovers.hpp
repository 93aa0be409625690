#pragma once

// Commits the files that a task left uncommitted.

#include "helpers/guest/collect/clean_git.hpp"

namespace berm::guest {

// Past this many changed paths, git is quicker with no paths at all.
constexpr std::size_t most_paths_named = 200;

// One of the task's work trees.
struct WorkTree {
    Path top;
    Path git_directory;              // the task's own, for its index
    Path layer;                      // has each file that the task wrote there, at the same path
    std::optional<Strings> changed;  // no value means that anything may have changed
    bool has_own_index = false;
    std::vector<Path> others;  // the work trees that lie inside this one
};

struct Leftovers {
    protocol::FilesCommitted committed;
    std::vector<protocol::PathNote> notes;
};

// Commits what `git add -A` would, less the paths that it gives a note on. `git` is fresh from the start's directory,
// with the start as HEAD. `meanwhile` is called while git makes a commit.
Result<Leftovers> commit_leftovers(const protocol::OpenRepository& given, const CleanGit& git, const WorkTree& tree,
                                   const protocol::CommitFiles& request, const Meanwhile& meanwhile);

// Stores the bytes of many small files in a few packs. git would make a file for each object, which takes most of the
// time of a large `git add`. This decides nothing: git still reads each file, and finds that it has the object already.
Result<> pack_small_files(const CleanGit& git, const Path& top, const std::vector<Path>& paths);

}  // namespace berm::guest
