#pragma once

// One run of the verify command, in a new sandbox with no network.

#include "task/launch/headless.hpp"

namespace berm {

struct Room {
    ObjectId commit;
    // The same files without the held-out tests, where `commit` has them. Setup sees only these.
    std::optional<ObjectId> without_held_out;
    std::optional<Duration> time_limit;  // where that is shorter than the usual one
};

struct SuiteRun {
    int status = 0;
    Duration took{};
    TestReport report;
    std::string output;  // only its end
    Strings notices;
    std::string setup_failure;  // if there is one, the command did not run, and `output` is setup's

    [[nodiscard]] bool has_report() const { return !report.runners.empty(); }
    [[nodiscard]] bool has_ended_by_itself() const {
        return status != exit_status::timed_out && status != exit_status::berm_failed && status != exit_status::killed;
    }
};

// `start` is the user's state that the room's commit builds on.
Result<SuiteRun> run_in_clean_room(const TaskContext& given, const std::string& command, const ObjectId& start,
                                   const Room& room, const LineHandler& on_line);

}  // namespace berm
