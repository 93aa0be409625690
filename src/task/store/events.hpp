#pragma once

// A task's log: one JSON object a line.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/fd.hpp"
#include "protocol/findings.hpp"

namespace berm {

enum class EventKind : std::uint8_t { task, command, network, limit, approval, verify, decoy };
enum class Decision : std::uint8_t { none, allow, deny };

// A full disk must not end a task, so a failure to write is passed over.
void append_event(const Fd& log, EventKind kind, std::string_view subject, Decision decision = Decision::none);

// A line of the log, in its own words.
using LoggedEvent = review::Event;
// Nothing for a line that a crash cut short.
std::optional<LoggedEvent> parse_event(std::string_view line);
// A line of the log as people read it. Nothing for one that was cut short.
std::optional<std::string> describe_event(std::string_view line);

// Holds one line at a time, however long the log is.
Result<> for_each_event(const Path& log, const std::function<void(const LoggedEvent&)>& visit);

// As in "deny example.com: ...". Empty if the end of the log has none.
std::string last_decision_in(const Path& log);

}  // namespace berm
