// GoogleTest writes its XML only at the end, and under CTest not at all. Its output stands in for that.

#include "helpers/results/lines.hpp"
#include "helpers/results/parsers.hpp"
#include "protocol/report_limits.hpp"

namespace berm::results {

std::vector<GoogleTestRun> googletest_runs_in(std::string_view text) {
    std::vector<GoogleTestRun> runs;
    std::string running;
    std::size_t count = 0;
    for_each_line(text, [&](std::string_view line) {
        if (count > report_limits::tests) return;
        if (skip_prefix(line, "[==========] Running ")) {
            runs.push_back({.planned = parse_unsigned(before(line, " ")).value_or(0)});
            running.clear();
            ++count;
        }
        if (runs.empty() || runs.back().is_finished) return;
        auto& run = runs.back();
        if (line.starts_with("[==========] ")) {
            run.is_finished = true;
        } else if (skip_prefix(line, "[ RUN      ] ")) {
            running = line;
            // It has failed unless it is seen to end well.
            run.tests.push_back({std::string(before(line, ".")), std::string(after(line, ".")), TestOutcome::failed});
            ++count;
        } else if (skip_prefix(line, "[ DISABLED ] ")) {
            running.clear();
            run.tests.push_back({std::string(before(line, ".")), std::string(after(line, ".")), TestOutcome::skipped});
            ++run.planned;
            ++count;
        } else if (!running.empty()) {
            if (before(after(line, "[       OK ] "), " ") == running) run.tests.back().outcome = TestOutcome::passed;
            if (before(after(line, "[  SKIPPED ] "), " ") == running) run.tests.back().outcome = TestOutcome::skipped;
        }
    });
    return runs;
}

}  // namespace berm::results
