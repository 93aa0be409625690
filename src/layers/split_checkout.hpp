#pragma once

// Writes the files of a large commit with several gits at once. git's own parallel checkout first makes every folder in
// one process, and hears of each file through a pipe, which takes back most of what a second core gives.

#include "boundary/git/git.hpp"

namespace berm {

// `git` must work on the empty folder `top` and on `index`, with no sparse checkout. No file is ever replaced, so this
// fails where two paths collide, and then leaves some of the files.
Result<> check_out_in_parts(const Git& git, const ObjectId& commit, const Path& top, const Path& index,
                            std::string progress_label);

}  // namespace berm
