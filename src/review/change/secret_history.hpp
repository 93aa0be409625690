#pragma once

#include "review/change/objects.hpp"
#include "review/finding.hpp"

namespace berm::review::change {

// The secrets that any commit of the work adds, in a file or in its message, since a merge brings them all. `changes`
// are those from its base to its tip.
Result<Findings> secrets_added(const Git& git, const Work& work, const std::vector<RawChange>& changes);

}  // namespace berm::review::change
