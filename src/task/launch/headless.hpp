#pragma once

#include "protocol/test_report.hpp"
#include "task/launch/launch.hpp"

namespace berm {

struct Collected {
    int status = 0;
    bool stopped = false;  // by the user
    std::string output;    // the end of it, as plain text
    Strings summary;
    TestReport report;  // of a clean room
};

class ReportReader;
using LineHandler = std::function<void(const std::string&)>;

// Follows a sandbox that has no terminal and no input, until its supervisor is gone. Ctrl-C stops it.
Result<Collected> collect(Launched launched, const LineHandler& on_line = {}, ReportReader* reports = nullptr);
// For a process that starts one sandbox after another.
void await_supervisor(pid_t supervisor);

}  // namespace berm
