#pragma once

// Judges the tip of a task's work against its base, in as few clean rooms as decide it.

#include "verdict/comparison.hpp"
#include "verdict/mixed_trees.hpp"
#include "verdict/rooms.hpp"

namespace berm {

struct Judgement {
    const SuiteRun* own = nullptr;      // of the result as it is; `Rooms` owns it
    const SuiteRun* telling = nullptr;  // the run whose output shows what is wrong
    std::vector<Objection> objections;
    std::optional<Evidence> tests;
    std::optional<HeldOutEvidence> held_out;
    bool is_proved = false;  // some test fails without the change
    Strings rerun_files;     // changed test files that also ran on the result as the start has them

    [[nodiscard]] bool has(Fault fault) const { return berm::has(objections, fault); }
};

// For a tip that equals its base, `recall` says whether the cache may answer.
Result<Judgement> judge_work(const TaskContext& context, const Gates& gates, Rooms& rooms, const Work& work,
                             Rooms::Recall recall, const LineHandler& on_line);

}  // namespace berm
