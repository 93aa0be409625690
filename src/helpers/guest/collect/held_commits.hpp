#pragma once

#include "helpers/guest/collect/clean_git.hpp"

namespace berm::guest {

// The tips of what refs, stashes, reflogs and half-done operations hold beyond the `known` commits.
Result<protocol::HeldCommits> list_held(const CleanGit& git, const Strings& known);

}  // namespace berm::guest
