#pragma once

// Runs each attempt's new tests on the code of each other attempt, in clean rooms.

#include "task/result/gates.hpp"
#include "task/store/attempt_row.hpp"

namespace berm {

// An attempt whose own tests pass.
struct Contender {
    AttemptRow* row;
    ObjectId tip;
    std::optional<Evidence> tests;
};

// Fills in the `others_` members of each row. `tests` says which files are tests.
Result<> run_cross_tests(const Project& project, const TaskRecord& main, const Gates& tests,
                         const std::vector<Contender>& contenders);

}  // namespace berm
