#pragma once

#include "base/fields.hpp"
#include "base/text.hpp"

// How the reports of test runners travel: from a clean room's guest, through the supervisor, to berm-results.
namespace berm::protocol {

struct ReportSearch {
    std::string project;  // empty where no reports are wanted
    Strings globs;        // the user's JUnit XML and TAP files
    BERM_FIELDS(project, globs)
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
    BERM_FIELDS(kind, name, bytes)
};

}  // namespace berm::protocol
