#pragma once

#include "review/finding.hpp"
#include "task/result/gates.hpp"
#include "task/store/task.hpp"

namespace berm {

// What a user should know before taking a task's work, with the risky things first.
Result<review::Findings> findings_on(const Project& project, const Task& task, const Gates& gates, const Work& work);

}  // namespace berm
