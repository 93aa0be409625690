#pragma once

// Brings a task's work into the user's checkout. The result is worked out first, so a refusal changes nothing.

#include "git/merging.hpp"

namespace berm {

struct Taken {
    enum class As : std::uint8_t { nothing, commits, edits } as = As::nothing;
    Strings conflicts;  // if any, nothing was taken
    std::string branch;
    std::vector<Change> changes;
    std::optional<ObjectId> commit;  // the last of those that were made
};

// As uncommitted edits, on top of whatever is uncommitted already. The index stays as it is.
Result<Taken> apply_work(const Repository& repository, const Work& work, const Path& scratch);

// As commits on HEAD; or as edits, where the work touches what the user has not committed.
Result<Taken> merge_work(const Repository& repository, const Work& work, const Replay& how, const Path& scratch);

// As commits on a new branch that starts at HEAD. The checkout stays as it is.
Result<Taken> branch_work(const Repository& repository, const Work& work, const Replay& how, const std::string& branch);

}  // namespace berm
