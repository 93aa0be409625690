#pragma once

// Sorts tests by what became of them in the clean rooms. It runs nothing.

#include "task/store/evidence.hpp"
#include "verdict/tally.hpp"

namespace berm {

// The clean rooms of one verdict. Those that were not needed are null.
struct Tallies {
    const Tally& baseline;             // the start's code and tests
    const Tally& own;                  // the result's code and tests
    const Tally* old_tests = nullptr;  // the result's code, the start's tests
    const Tally* old_code = nullptr;   // the start's code, the result's tests
    bool old_code_ran_whole = false;   // so a test that is absent there is no test of those files
};

struct Comparison {
    Evidence evidence;
    TestList failing;             // the part of `broken` that fails as the result has it
    std::vector<TestId> missing;  // all of `evidence.missing`
    bool may_be_chance = false;   // a test of the result fails that did not always fail at the start
};

Comparison compare_tests(const Tallies& tallies, const Strings& known_failing);

// One tree, without the held-out tests and with them.
struct HeldOutTallies {
    const Tally& without;
    const Tally& with;
};
// A held-out test must pass even if it failed at the start, since that is the job.
HeldOutEvidence compare_held_out(const HeldOutTallies& start, const HeldOutTallies& result,
                                 const Strings& known_failing);

}  // namespace berm
