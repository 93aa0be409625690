#pragma once

#include "helpers/guest/collect/clean_git.hpp"

namespace berm::guest {

// Stores the bytes of many small files in a few packs. git would make a file for each object, which takes most of the
// time of a large `git add`. This decides nothing: git still reads each file, and finds that it has the object already.
Result<> pack_small_files(const CleanGit& git, const Path& top, const std::vector<Path>& paths);

}  // namespace berm::guest
