#pragma once

#include <functional>

#include "cli/command.hpp"
#include "cli/merge_gate.hpp"
#include "task/project.hpp"
#include "workspace/take.hpp"

namespace berm::cli {

using Taker = std::function<Result<Taken>(const Project&, const Task&, const Work&)>;
// What `merge` and `apply` share: finding the work, the refusals, the record and the report.
Result<int> take_task(const Arguments& arguments, Taking asked, const Taker& take);

}  // namespace berm::cli
