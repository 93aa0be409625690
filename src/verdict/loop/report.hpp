#pragma once

// What a loop has done, step by step, for `berm review` and its page.

#include "protocol/findings.hpp"
#include "task/store/project.hpp"

namespace berm {

enum class Patches : std::uint8_t { left_out, included };
Result<review::LoopReport> report_on_loop(const Project& project, Task& task, Patches patches);

// Why a loop is not at work. Empty while it is, and once it is green.
std::string why_loop_stopped(const LoopState& loop, TaskState state);

}  // namespace berm
