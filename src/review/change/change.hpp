#pragma once

#include "review/change/change_rules.hpp"
#include "review/finding.hpp"
#include "workspace/history.hpp"

namespace berm::review {

// What is risky in the work, and in what it changed in submodules, with the most serious first. It reads raw blobs, so
// no attribute can hide a change. Whatever it could not read is a finding too.
Result<Findings> findings_in(const Repository& repository, const Work& work, const Path& scratch,
                             const ChangeRules& rules);

}  // namespace berm::review
