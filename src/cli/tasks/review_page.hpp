#pragma once

#include "git/history.hpp"
#include "review/reviewer.hpp"
#include "task/store/project.hpp"

namespace berm::cli {

// Gathers the task's facts, log and diff, and writes them with these as one page.
Result<> write_review_page(const Project& project, Task& task, const Work& work, const review::Findings& findings,
                           const review::VerdictView& verdict, const Path& file);

}  // namespace berm::cli
