#pragma once

// What the test runners of one clean room said about each test.

#include "base/result.hpp"
#include "base/text.hpp"

namespace berm {

enum class TestOutcome : std::uint8_t {
    passed,
    failed,
    skipped,
    unloadable,  // a file or package that could not be loaded or compiled, so its tests are unknown
};

// The suite and the name are the same in every run of the same test: they hold no time, line number or temporary path.
struct TestResult {
    std::string suite;  // the file, class or package; a test that only moves keeps its name and changes suite
    std::string name;   // empty for an unloadable suite
    TestOutcome outcome{};
};

struct TestReport {
    Strings runners;                // those that reported, even if they found no test; empty where there is no report
    std::vector<TestResult> tests;  // in the order of the run. Two tests may have the same suite and name
    bool is_cut_short = false;      // a runner began, and ended before it had finished its report
    std::string problem;            // why a report could not be read: it is damaged, or past a limit
};

// Test results as lines of fields between tabs, which is how berm's hooks write their journals.
std::optional<TestOutcome> outcome_named(std::string_view word);
// "passed SUITE NAME", with its line end. Tabs and line ends in the names become spaces.
std::string result_line(const TestResult& result);

// Why reports of this size are refused; empty if they are not.
std::string excess_of_reports(std::size_t files, std::size_t bytes);

}  // namespace berm
