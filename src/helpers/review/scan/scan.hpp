#pragma once

#include "helpers/review/scan/listing.hpp"
#include "review/finding.hpp"

namespace berm::review {

// Lists what a folder would run, and what it says to agents. It runs nothing of the folder's, and follows no link out
// of it. Its threads have ended when it returns.
Result<Scan> scan_tree(const Path& path, const scan::ListIgnored& list_ignored);

}  // namespace berm::review
