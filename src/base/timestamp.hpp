#pragma once

// The time of day in UTC, as records and logs hold it.

#include <chrono>
#include <string>

namespace berm {

using Timestamp = std::chrono::sys_time<std::chrono::milliseconds>;

Timestamp time_now();
// As in 2025-01-31T09:30:00.250Z.
std::string rfc3339(Timestamp time);

}  // namespace berm
