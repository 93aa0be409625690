#pragma once

#include "base/text.hpp"

namespace berm::review {

// What the review of a change is told of its task.
struct ChangeRules {
    bool tests_are_frozen = false;
    // The verdict already asks the user about the start's tests.
    bool asks_of_changed_tests = false;
    // The full names of the tests that it asks about, and of those that fail without the change. A run says more of
    // these than a guess from their text.
    Strings judged_tests;
    // The test files that also ran on the result as the start has them, so that no edit to them hides a failure.
    Strings rerun_files;
};

}  // namespace berm::review
