#pragma once

#include "base/result.hpp"
#include "reports/test_report.hpp"

// Results as lines of fields between tabs. Hooks write their journals so, and berm-results its answer.
namespace berm {

std::string_view word_for(TestOutcome outcome);
std::optional<TestOutcome> outcome_named(std::string_view word);
// "passed SUITE NAME", with its line end. Tabs and line ends in the names become spaces.
std::string result_line(const TestResult& result);

std::string report_as_lines(const TestReport& report);
// Takes only what berm-results may say: bounded, inert names, and a last line that shows that nothing is missing.
Result<TestReport> report_from_lines(std::string_view lines);

}  // namespace berm
