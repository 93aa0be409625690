#pragma once

// Test results as lines of fields between tabs, which is how berm's hooks write their journals.

#include "base/result.hpp"
#include "protocol/test_report.hpp"

namespace berm {

std::optional<TestOutcome> outcome_named(std::string_view word);
// "passed SUITE NAME", with its line end. Tabs and line ends in the names become spaces.
std::string result_line(const TestResult& result);

// Why reports of this size are refused; empty if they are not.
std::string excess_of_reports(std::size_t files, std::size_t bytes);

}  // namespace berm
