#pragma once

// Scans a stranger's folder for what it would run, and for what it says to agents.

#include "helpers/review/scan/listing.hpp"

namespace berm::review::scan {

// Runs nothing of the folder's, and follows no link out of it. The scan's threads have ended when it returns.
Result<Scan> scan_tree(const Path& path, const ListIgnored& list_ignored);

}  // namespace berm::review::scan
