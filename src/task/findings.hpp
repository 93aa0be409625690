#pragma once

#include "review/finding.hpp"
#include "task/project.hpp"
#include "workspace/history.hpp"

namespace berm {

// What a user should know before taking a task's work, with the risky things first.
Result<review::Findings> findings_on(const Project& project, const TaskRecord& record, const Work& work);

}  // namespace berm
