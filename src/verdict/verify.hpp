#pragma once

// Verifying a task's work, and putting the verdict on its record. An error means that there is no verdict.

#include "task/launch/headless.hpp"
#include "task/result/gates.hpp"

namespace berm {

struct Trial {
    Work work;
    std::optional<ObjectId> frozen_as_in;  // the work's base, by default
    LineHandler on_line;
    bool may_recall_green_start = false;  // for work that changes nothing
};

// Judges the work's tip, with the frozen files put back, against its base.
Result<Verification> verify_work(const TaskContext& context, const Gates& gates, const Trial& trial);
// Like `verify_work`, for a task that is only held or is still running, under its present configuration.
Result<Verification> verify_held(const Project& project, Task& task, const Trial& trial);

// After an agent's error, a step passes only with a test that fails without it. If the agent was cut off, no test
// shows that it had finished.
struct AgentsFailure {
    std::string cause;  // empty if the agent ended well
    bool is_cut_off = false;
};

struct StepTrial {
    Work work;
    ObjectId green;  // the loop's last green commit
    AgentsFailure failure;
};
// Returns the verdict against the last green step. The one on record is against the start, as the gate needs it.
Result<Verification> verify_step(const TaskContext& context, const Gates& gates, const StepTrial& trial);

// Says how a failed verification's output ends.
void say_end_of(const Verification& verification);

}  // namespace berm
