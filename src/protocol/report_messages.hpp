#pragma once

// How the reports of test runners travel: from a clean room's guest, through the supervisor, to berm-results.

#include "protocol/link.hpp"
#include "protocol/report_limits.hpp"
#include "protocol/test_report.hpp"

namespace berm::protocol {

struct ReportSearch {
    std::string project;  // empty where no reports are wanted
    Strings globs;        // the user's JUnit XML and TAP files
};

enum class ReportKind : std::uint8_t {
    journal,                // what one of berm's hooks wrote
    cargo_log,              // the output of one `cargo test`
    ctest_log,              // the output of one `ctest`
    ctest_details,          // CTest's LastTest.log
    googletest,             // XML
    googletest_unfinished,  // GoogleTest's sign of a premature exit
    surefire,               // XML
    gradle,                 // XML
    named,                  // matched by the user's globs
    screen,                 // the command's output
    screen_overflow,        // there was more output than is kept
    problem,                // the bytes say why reports were left out
};

struct ReportPiece {  // just before the command's end
    ReportKind kind{};
    std::string name;  // of the file that starts with this piece; empty where the last one goes on
    std::string bytes;
};

struct ParseReports {  // the pieces follow, and then Done
    Path project;      // to take out of the tests' names
};
using ToResults = std::variant<ParseReports, ReportPiece, Done>;
using FromResults = std::variant<Hello, Failed, TestReport>;
template <>
inline constexpr std::size_t largest_frame_of<FromResults> = 2 * report_limits::all_name_bytes;
using ResultsLink = Link<ToResults, FromResults>;

}  // namespace berm::protocol
