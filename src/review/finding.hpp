#pragma once

// Orders and words the findings of a review or a scan.

#include <array>

#include "protocol/findings.hpp"

namespace berm::review {

// What `--accept` takes.
inline constexpr std::array<std::string_view, 25> kinds_of_review{
    "frozen",     "unverified",     "changed-test", "already-failing", "secret",      "decoy",         "auto-run",
    "ci",         "infrastructure", "migration",    "dependency",      "suppression", "weakened-test", "hidden-text",
    "link",       "binary",         "executable",   "unread",          "refused",     "unproved",      "flaky",
    "incomplete", "history",        "uncommitted",  "network-path"};

std::string_view name_of(Severity severity);
// Sorts by severity. Findings of one severity keep their order.
void put_risky_first(Findings& findings);
// One inert line each, for a terminal.
std::string findings_as_text(const Findings& findings, bool coloured);

// One line, which never calls anything safe.
std::string summarize(const Scan& scan);
inline constexpr std::string_view what_a_scan_misses =
    "A scan cannot see what dependencies do, what the project's own code does when it runs, or an attack that is "
    "worded or encoded in a new way.";

// Whether a file of this name can say how tests are run.
bool has_test_settings(const Path& manifest);

}  // namespace berm::review
