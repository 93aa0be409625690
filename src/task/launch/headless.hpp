#pragma once

// Runs sandboxes that have no terminal, such as setup's and the clean room, and collects their output.

#include "task/launch/launch.hpp"

namespace berm {

struct Collected {
    int status = 0;
    bool stopped = false;  // by the user
    std::string output;    // its end, as plain text
    Strings summary;
    TestReport report;  // of a clean room
};

class ReportReader;
using LineHandler = std::function<void(const std::string&)>;

// Follows a sandbox that has no terminal and no input, until its supervisor is gone. Ctrl-C stops it.
Result<Collected> collect(Launched launched, const LineHandler& on_line = {}, ReportReader* reports = nullptr);
// For a process that starts one sandbox after another.
void await_supervisor(pid_t supervisor);

// The code of the error for a sandbox that the user stopped.
constexpr int stopped_by_user = -4;

// Runs a shell command at the project's top. For setup and packages, the sandbox leaves `layer` in `start.scratch` if
// the command succeeds.
Result<Collected> run_without_export(const TaskContext& context, Start start, const std::string& command,
                                     const LineHandler& on_line);
// These hosts and presets, and those of the user's that are for downloads, as the options of a sandbox.
Options downloads_only(const Settings& users, Strings downloads);
// Shows a command's lines where there is a terminal to watch.
LineHandler progress_lines();
void say_last_lines(std::string_view output);

// "`npm test` failed with status 1".
std::string describe_outcome(const std::string& command, int status);

}  // namespace berm
