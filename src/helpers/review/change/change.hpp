#pragma once

#include "helpers/review/git_data.hpp"
#include "protocol/findings.hpp"

namespace berm::review {

// What is risky in the work, and in what it changed in submodules, with the most serious first. It reads raw blobs, so
// no attribute can hide a change. Whatever it could not read is a finding too.
Result<Findings> review_change(const GitData& git, const Range& work, const ChangeRules& rules);

// The manifests in which the work changes how the tests are run. One that cannot be read counts as changed.
Result<std::vector<Path>> changed_test_settings(const GitData& git, const Range& work);

// Whether the result keeps any line that the user added. `versions` are the committed, the user's and the result's.
Result<bool> keeps_a_line(const GitData& git, const Strings& versions);

}  // namespace berm::review
