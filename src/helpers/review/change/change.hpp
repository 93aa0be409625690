#pragma once

// The questions that berm-review answers about a task's commits.

#include "helpers/review/git_data.hpp"

namespace berm::review::change {

// What is risky in the work, and in what it changed in submodules, with the most serious first. It reads raw blobs, so
// no attribute can hide a change. Whatever it could not read is a finding too.
Result<Findings> review_change(const GitData& git, const Range& work, const ChangeRules& rules);

// The secrets that any commit of the work adds, in a file or in its message, since a merge brings every commit along.
// `changes` are those from the work's base to its tip.
Result<Findings> secrets_added(const GitData& git, const Range& work, const std::vector<RawChange>& changes);

// The manifests in which the work changes how the tests are run. One that cannot be read counts as changed.
Result<std::vector<Path>> changed_test_settings(const GitData& git, const Range& work);

// Whether the result keeps any line that the user added. `versions` are the committed, the user's and the result's.
Result<bool> keeps_a_line(const GitData& git, const Strings& versions);

}  // namespace berm::review::change
