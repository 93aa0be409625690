#pragma once

#include <optional>

#include "base/files.hpp"

// What a throwaway layer says about where a task wrote, so that git need not look at every file of a large project.
namespace berm::guest {

// Past this many, git is quicker with no paths at all.
constexpr std::size_t most_paths_named = 200;

// A few paths, relative to the repository at `prefix`, that cover all that the layer changed there outside `.git`.
// Nothing stands for the whole repository.
std::optional<Strings> changed_paths(const Path& layer, const Path& prefix);

}  // namespace berm::guest
