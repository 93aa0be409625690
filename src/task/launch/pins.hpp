#pragma once

// Refs that keep what a sandbox was given, since the user may rewrite history and collect garbage while it runs.

#include "task/store/record.hpp"

namespace berm {

Result<> pin_starts(const Repository& repository, TaskRecord& record, const Given& given);

}  // namespace berm
