#pragma once

// The evidence on one attempt of a loop, as plain values. The names of the members are stored, and printed as JSON.

#include "base/text.hpp"

namespace berm {

struct AttemptRow {
    std::size_t number = 0;
    std::string task;
    std::string worker;  // the agent and its model, or the command
    std::string state;   // as `ls` has it
    std::string commit;  // empty where the attempt changed nothing
    std::size_t rounds = 0;

    bool green = false;  // every step is done, and the verdict still holds
    std::size_t steps_done = 0;
    std::size_t steps = 0;
    std::string verdict = "unverified";       // or "failed", "passed", or "accepted" where it passed by --accept
    std::optional<std::size_t> tests_failed;  // nothing where the runner gave no report

    std::optional<std::size_t> held_out_passed;  // nothing where none ran
    std::optional<std::size_t> held_out_failed;

    Strings blocking;  // the kind of each finding of that severity, less the kinds that the loop accepts
    Strings asking;

    bool is_proved = false;
    std::size_t proved = 0;      // tests that pass now, and fail on the start's code
    std::size_t unloadable = 0;  // new tests that cannot be loaded on the start's code

    // The other attempts' new tests, on this attempt's code.
    std::size_t others_tests = 0;
    std::size_t others_tests_failed = 0;
    std::size_t others_failed = 0;  // the attempts that those failures came from

    std::size_t code_lines = 0;  // added and removed
    std::size_t test_lines = 0;

    std::string behind_on;  // the first measure on which the best attempt beats this one; empty for the best
};

}  // namespace berm
