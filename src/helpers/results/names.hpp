#pragma once

// Makes the names of tests fit to compare between runs, and to show.

#include "base/path.hpp"

namespace berm::results {

// Without the project's own path, addresses in memory, temporary folders and times of day.
std::string without_what_varies(std::string_view name, const Path& project);
// One inert line within the limit. A name that is cut ends in a digest of the whole, so that it stays distinct.
std::string bounded(std::string_view name);

}  // namespace berm::results
