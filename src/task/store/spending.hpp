#pragma once

// The host's end of a task's ledger, in which its gateways count what it spends at its model.

#include "boundary/plan.hpp"
#include "protocol/ledger_file.hpp"
#include "task/store/task.hpp"

namespace berm {

Result<protocol::Ledger> ledger_in(const Path& task_folder);
// What a task and the other attempts at its work have spent together.
Result<Usage> usage_of_all_attempts(const Path& task_folder);
// Has an attempt count in its main task's ledger too, and holds it to the caps there.
Result<> share_caps(const TaskFolder& main, const TaskFolder& attempt);

// Gives a task's next sandbox its files, and forgets the trouble and the requests under way of the last one.
Result<> open_ledger(Plan& plan, const Task& task);

// "used 1.2M tokens in 40 requests", and why the latest request failed. Empty for a task that has asked no model.
Strings spending_lines(const Path& task_folder);

}  // namespace berm
