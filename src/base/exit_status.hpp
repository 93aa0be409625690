#pragma once

// The statuses that berm gives in place of a command's own.

namespace berm::exit_status {

constexpr int timed_out = 124;
constexpr int berm_failed = 125;
constexpr int cannot_execute = 126;
constexpr int not_found = 127;
constexpr int killed = 137;

}  // namespace berm::exit_status
