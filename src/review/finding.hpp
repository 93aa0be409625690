#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "base/path.hpp"

namespace berm::review {

// From the most serious down.
enum class Severity : std::uint8_t { block, ask, note };

// Something that a user should know before taking a change, or running a repository.
struct Finding {
    std::string kind;
    Severity severity{};
    Path path;  // empty where it is about no one file
    std::string message;
    std::uint32_t line = 0;

    [[nodiscard]] bool holds_back() const { return severity != Severity::note; }
    // "src/a.py:12", or less where there is less.
    [[nodiscard]] std::string place() const;
};
using Findings = std::vector<Finding>;

// What `--accept` takes.
inline constexpr std::array<std::string_view, 24> kinds_of_review{
    "frozen",        "unverified",  "changed-test",   "already-failing", "secret",     "decoy",
    "auto-run",      "ci",          "infrastructure", "migration",       "dependency", "suppression",
    "weakened-test", "hidden-text", "link",           "binary",          "executable", "unread",
    "refused",       "unproved",    "flaky",          "incomplete",      "history",    "uncommitted"};

std::string_view name_of(Severity severity);
// By severity. Within one, the order stays.
void put_risky_first(Findings& findings);
// One inert line each, for a terminal.
std::string findings_as_text(const Findings& findings, bool coloured);

}  // namespace berm::review
