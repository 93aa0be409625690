#pragma once

// What became of each round of a loop: one JSON object a line, so that a long loop holds none of it in memory.

#include "protocol/findings.hpp"
#include "task/store/task.hpp"

namespace berm {

using review::RoundReport;

// A full disk must not end a loop, so a failure to write is passed over.
void append_round(const TaskFolder& folder, const RoundReport& round);
void for_each_round(const TaskFolder& folder, const std::function<void(RoundReport)>& visit);

}  // namespace berm
