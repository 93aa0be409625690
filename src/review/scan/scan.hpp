#pragma once

#include "review/finding.hpp"

namespace berm::review {

struct Scan {
    Findings findings;  // the risky first
    std::uint64_t files = 0;
};

// Lists what a folder would run, and what it says to agents. It runs nothing of the folder's, and follows no link out
// of it. Its threads have ended when it returns.
Result<Scan> scan_folder(const Path& folder);

// One line, which never calls anything safe.
std::string summarize(const Scan& scan);

inline constexpr std::string_view what_a_scan_misses =
    "A scan cannot see what dependencies do, what the project's own code does when it runs, or an attack that is "
    "worded or encoded in a new way.";

}  // namespace berm::review
