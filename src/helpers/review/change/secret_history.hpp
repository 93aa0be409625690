#pragma once

#include "helpers/review/change/objects.hpp"
#include "protocol/findings.hpp"

namespace berm::review::change {

// The secrets that any commit of the work adds, in a file or in its message, since a merge brings them all. `changes`
// are those from its base to its tip.
Result<Findings> secrets_added(const GitData& git, const Range& work, const std::vector<RawChange>& changes);

}  // namespace berm::review::change
