#pragma once

#include "workspace/history.hpp"
#include "workspace/import/tracked.hpp"

namespace berm {

// Removals come first. A file takes the place of a folder of its name, and a folder that of a file.
struct TreeEdit {
    std::set<Path> removed;
    std::map<Path, TrackedFile> written;  // git has accepted these paths
};

struct EditedTree {
    ObjectId before;
    ObjectId after;
    Strings stored;  // the ids of the trees that were written
};

// Reads and writes only the folders on the way to a change, where `git write-tree` would go through every file.
// `files` is the commit's index.
Result<EditedTree> edit_tree(const Git& git, const ObjectId& commit, const IndexFile& files, const TreeEdit& edit);

}  // namespace berm
