#pragma once

// The few lines that end every run.

#include "task/store/project.hpp"

namespace berm {

// "no network but @npm".
std::string describe_network(const TaskRecord& record);
// "exited with status 0".
std::string describe_ending(const TaskRecord& record);
// "2 of 4 steps done, in 7 rounds".
std::string describe_progress(const LoopState& loop);
// How the task ended, in which tier, and the notices so far.
Strings opening_lines(const TaskRecord& record);
// What changed, and what to type next. `known` is the task's work, if the caller has it.
Strings closing_lines(const Project& project, Task& task, const std::optional<Work>& known = {});

}  // namespace berm
