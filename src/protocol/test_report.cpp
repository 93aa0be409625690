#include "protocol/test_report.hpp"

#include <array>

#include "base/units.hpp"
#include "protocol/report_limits.hpp"

namespace berm {
namespace {

constexpr std::array<std::string_view, 4> outcome_words{"passed", "failed", "skipped", "unloadable"};

std::string as_field(std::string text) {
    std::ranges::replace_if(text, [](char letter) { return letter == '\t' || letter == '\n'; }, ' ');
    return text;
}

}  // namespace

std::optional<TestOutcome> outcome_named(std::string_view word) {
    const auto* found = std::ranges::find(outcome_words, word);
    if (found == outcome_words.end()) return std::nullopt;
    return static_cast<TestOutcome>(found - outcome_words.begin());
}

std::string result_line(const TestResult& result) {
    const auto word = outcome_words.at(static_cast<std::size_t>(result.outcome));
    return fmt::format("{}\t{}\t{}\n", word, as_field(result.suite), as_field(result.name));
}

std::string excess_of_reports(std::size_t files, std::size_t bytes) {
    if (files > report_limits::files) return fmt::format("there are more than {} report files", report_limits::files);
    if (bytes > report_limits::bytes) return fmt::format("the reports are over {} in all", Bytes{report_limits::bytes});
    return {};
}

}  // namespace berm
