#pragma once

// Gathers what berm knows of a change into a report.

#include "review/report.hpp"
#include "task/result/gates.hpp"

namespace berm {

// The task's verdict on the work's tip, and its findings on the work. `change` and `base` name the two for the reader.
Result<review::Report> report_on_work(const Project& project, const Task& task, const Work& work,
                                      const review::Report::Side& change, const review::Report::Side& base);

}  // namespace berm
