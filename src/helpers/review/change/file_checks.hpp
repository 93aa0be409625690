#pragma once

#include "helpers/review/change/file_change.hpp"
#include "review/finding.hpp"

namespace berm::review::change {

// What one file shows by itself: its name, its kind, what runs it, and text that a reader would miss.
Findings check_file(const FileChange& file);

}  // namespace berm::review::change
