#pragma once

// Guesses at why a run failed, from what it printed. They shape advice, and whether a loop starts.

#include "verdict/clean_room.hpp"

namespace berm {

// The line which shows that the test runner, or a tool that it needs, could not start at all.
std::optional<std::string> sign_of_no_runner(const SuiteRun& run);
bool shows_need_of_network(const SuiteRun& run);
// The tests passed, and the command failed since they cover too little of the code.
bool fails_on_coverage(const SuiteRun& run);

// Whether a failing test may have kept a later part of a shell command from running, as in `pytest && mypy`.
bool may_stop_at_tests(std::string_view command);

}  // namespace berm
