// CTest's log says what became of each of its tests. Where one is a GoogleTest program, that program's cases take its
// place. GoogleTest writes its XML only at the end, and under CTest not at all, so its output is read instead.
#include "helpers/results/parsers.hpp"
#include "protocol/report_limits.hpp"

namespace berm::results {
namespace {

// From " 3/12 Test  #7: NAME .......***Failed    0.01 sec".
std::optional<TestResult> parse_ctest_line(std::string_view line) {
    line = trim(line);
    line.remove_prefix(length_of_run(line, "0123456789/ "));
    if (!skip_prefix(line, "Test ") || !trim(line).starts_with('#') || !mentions(line, ": ")) return std::nullopt;
    line = after(line, ": ");
    const auto end = std::min(line.find("***"), line.rfind("   Passed "));
    if (end == std::string_view::npos) return std::nullopt;
    const auto verdict = line.substr(end);
    const auto padded = line.substr(0, end);
    TestResult result{"ctest", std::string(padded.substr(0, padded.rfind(' '))), TestOutcome::failed};
    if (verdict.starts_with("   Passed")) result.outcome = TestOutcome::passed;
    if (verdict.starts_with("***Skipped") || verdict.starts_with("***Not Run (Disabled)"))
        result.outcome = TestOutcome::skipped;
    return result;
}

void add_with_cases(const TestResult& whole, const std::vector<GoogleTestRun>& runs, Tally& tally) {
    std::vector<TestResult> cases;
    bool is_finished = true;
    for (const auto& run : runs) {
        append(cases, run.tests);
        is_finished = is_finished && run.is_finished;
        if (!run.is_finished && run.tests.size() < run.planned) tally.cut_short();
    }
    const bool any_failed = std::ranges::count(cases, TestOutcome::failed, &TestResult::outcome) != 0;
    // CTest may have been told to expect the failure.
    if (cases.empty() || (any_failed && is_finished && whole.outcome != TestOutcome::failed))
        return tally.add(whole.suite, whole.name, whole.outcome);
    if (!is_finished && whole.outcome == TestOutcome::passed) tally.cut_short();
    // The program failed after its last case, as it does for a leak.
    if (whole.outcome == TestOutcome::failed && !any_failed) cases.back().outcome = TestOutcome::failed;
    tally.add_runner("googletest");
    for (const auto& one : cases) tally.add(one.suite, one.name, one.outcome);
}

}  // namespace

void read_ctest_details(std::string_view text, CTestDetails& details) {
    constexpr std::string_view end_of_output = "<end of output>\n";
    for (; mentions(text, end_of_output); text = after(text, end_of_output)) {
        const auto section = before(text, end_of_output);
        if (auto runs = googletest_runs_in(section); !runs.empty())
            details[std::string(before(after(section, " Test: "), "\n"))] = std::move(runs);
    }
}

void read_ctest(std::string_view text, const CTestDetails& details, Tally& tally) {
    bool is_running = false;
    // With --repeat a test has several lines, and the last one counts.
    std::vector<TestResult> results;
    std::map<std::string, std::size_t> places;
    const auto end_run = [&] {
        for (const auto& result : std::exchange(results, {})) {
            const auto found = details.find(result.name);
            if (!tally.report().problem.empty()) break;
            add_with_cases(result, found == details.end() ? std::vector<GoogleTestRun>{} : found->second, tally);
        }
        places.clear();
        is_running = false;
    };
    std::string previous;
    for_each_line(text, [&](std::string_view piece) {
        // The log may break a test's line before the verdict.
        const auto line = (piece.starts_with("***") ? previous : "") + std::string(piece);
        previous = piece.ends_with("...") ? piece : "";
        if (line.starts_with("Test project /")) {
            tally.add_runner("ctest");
            is_running = true;
        } else if (!is_running) {
            return;
        } else if (line.starts_with("No tests were found") || (line.find("% tests passed") <= 3)) {
            end_run();
        } else if (auto result = parse_ctest_line(line); result && results.size() <= report_limits::tests) {
            const auto [place, is_new] = places.emplace(result->name, results.size());
            (is_new ? results.emplace_back() : results[place->second]) = std::move(*result);
        }
    });
    if (is_running && !results.empty()) tally.cut_short();
    end_run();
}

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
            // A test has failed unless it is seen to end well.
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
