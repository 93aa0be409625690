#pragma once

// Refs that keep what a sandbox was given, since the user may rewrite history and collect garbage while it runs.

#include "task/store/record.hpp"

namespace berm {

// Pins the submodules' commits. The project's own are returned, as input for `git update-ref --stdin`.
Result<std::string> pin_submodules(const Repository& repository, TaskRecord& record, const Given& given);
Result<> pin_starts(const Repository& repository, TaskRecord& record, const Given& given);

}  // namespace berm
