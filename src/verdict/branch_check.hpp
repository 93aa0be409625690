#pragma once

// Judges a branch that is no task's, as it would be once it is merged into its base.

#include "review/report.hpp"
#include "task/store/project.hpp"

namespace berm {

struct BranchCheck {
    review::Report report;
    std::optional<Evidence> tests;
    Strings conflicts;  // if any, the branch was only reviewed
};

// The branch is untrusted, and the project's settings are the base's. It uses a throwaway task, and leaves none behind.
Result<BranchCheck> check_branch(const Project& users, const review::Report::Side& branch,
                                 const review::Report::Side& base, const Options& typed);

}  // namespace berm
