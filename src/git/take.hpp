#pragma once

// Brings a task's work into the user's checkout. The result is worked out first, so a refusal changes nothing.

#include "git/merging.hpp"

namespace berm {

struct Taken {
    enum class As : std::uint8_t { nothing, commits, edits } as = As::nothing;
    Strings conflicts;  // if any, nothing can be taken
    std::string branch;
    std::vector<Change> changes;
    std::optional<ObjectId> commit;         // the last of those that were made
    bool leaves_edits = false;              // uncommitted, since they build on what the user has not committed
    std::optional<ObjectId> proposed_from;  // the base of its pull request

    // One change to the checkout or its refs. One that fails has changed nothing.
    struct Step {
        std::function<Result<>()> forward;
        std::function<Result<>()> back;
    };
    std::vector<Step> steps;  // nothing is changed until they are carried out
};

// Takes all the steps, of one repository or of several, or else none.
Result<> carry_out(const std::vector<Taken::Step>& steps);

// As uncommitted edits, on top of whatever is uncommitted already. The index stays as it is.
Result<Taken> apply_work(const Repository& repository, const Work& work, const Path& scratch);

// A task's work, to be taken as commits.
struct WorkToMerge {
    Work work;   // less what the checkout has
    Work whole;  // differs where the checkout has a part as uncommitted edits, which are then committed too
    // Set if the first commits hold what was uncommitted at the base. It goes from the last of those commits to one of
    // what they left uncommitted.
    std::optional<Work> users_rest;
};

// As commits on HEAD; or as edits, where the work touches what the user has not committed.
Result<Taken> merge_work(const Repository& repository, const WorkToMerge& wanted, const Replay& how,
                         const Path& scratch);

Result<> check_branch_name(const Git& git, const std::string& branch);
// As commits on a new branch that starts at HEAD, or on one that stands at `earlier_tip`. The checkout stays as it is.
Result<Taken> branch_work(const Repository& repository, const WorkToMerge& wanted, const Replay& how,
                          const std::string& branch, const std::optional<ObjectId>& earlier_tip);

}  // namespace berm
