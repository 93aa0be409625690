#pragma once

// The steps of a new loop, from its prompt and its file of steps.

#include "task/store/record.hpp"

namespace berm {

// Says which steps it read from a file. The caller sets the command and the start.
Result<LoopState> plan_loop(const Settings& settings, const std::optional<std::string>& prompt);

}  // namespace berm
