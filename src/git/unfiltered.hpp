#pragma once

// Tells the user which edits are left out because their git filter may not run. Without the filter, git lists such a
// file as edited even if it was only touched.

#include "git/repository.hpp"

namespace berm {

// `git` has the index that `paths` differ from.
Result<Strings> notices_on_unfiltered(const Repository& repository, const Git& git, const std::set<Path>& paths);

}  // namespace berm
