#pragma once

#include "task/aside.hpp"
#include "task/gates.hpp"

namespace berm {

struct Trial {
    Work work;
    std::optional<ObjectId> frozen_as_in;  // the work's base, by default
    LineHandler on_line;
};

// Runs the verify command on the work's tip, with the frozen files put back, in a new sandbox with no network. The
// verdict goes on the task's record. An error means that there is none.
Result<Verification> verify_work(const TaskContext& context, const Gates& gates, const Trial& trial);

// The same for a task that is only held, under its present configuration.
Result<Verification> verify_held(const Project& project, Task& task, const Trial& trial);

// Says how a failed verification's output ends.
void say_end_of(const Verification& verification);

}  // namespace berm
