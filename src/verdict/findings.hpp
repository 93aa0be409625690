#pragma once

// What a user should know before taking a task's work, with the risky things first.

#include "review/finding.hpp"
#include "task/result/added.hpp"
#include "task/result/gates.hpp"

namespace berm {

Result<review::Findings> findings_on(const Project& project, const Task& task, const Gates& gates, const Work& work);
// With those of the added repositories, whose paths are absolute.
Result<review::Findings> findings_on_all(const Project& project, const Task& task, const Gates& gates, const Work& work,
                                         const std::vector<PartWork>& added);

}  // namespace berm
