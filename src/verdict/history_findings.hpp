#pragma once

#include "git/history.hpp"
#include "review/finding.hpp"
#include "task/store/project.hpp"

namespace berm {

// What a merge would take from the user that the diff does not make plain: commits of their branch, changes of a branch
// that the work claims to have merged, and their uncommitted work.
Result<review::Findings> history_findings(const Project& project, const TaskRecord& record, const Work& work);

}  // namespace berm
