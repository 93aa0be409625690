#pragma once

// Finds the commits whose history holds a hidden path, and which therefore must not go to a rig.

#include <set>

#include "git/history.hpp"

namespace berm::laptop {

// `memo` is a file that remembers earlier answers for this `is_hidden`, so that only new commits are read.
Result<std::set<std::string>> with_hidden_history(const Git& git, const Strings& commits,
                                                  const std::function<bool(const Path&)>& is_hidden, const Path& memo);

}  // namespace berm::laptop
