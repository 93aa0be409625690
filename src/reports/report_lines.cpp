#include "reports/report_lines.hpp"

#include <array>

#include "reports/limits.hpp"

namespace berm {
namespace {

constexpr std::array<std::string_view, 4> outcome_words{"passed", "failed", "skipped", "unloadable"};
constexpr std::string_view last_report_line = "end\n";
constexpr std::size_t most_runners = 32;

std::string as_field(std::string text) {
    std::ranges::replace_if(text, [](char letter) { return letter == '\t' || letter == '\n'; }, ' ');
    return text;
}

bool is_checked_name(std::string_view name) {
    return name.size() <= report_limits::name_bytes && !contains(name, '\t') && inert(name) == name;
}

}  // namespace

std::string_view word_for(TestOutcome outcome) {
    return outcome_words.at(static_cast<std::size_t>(outcome));
}

std::optional<TestOutcome> outcome_named(std::string_view word) {
    const auto* found = std::ranges::find(outcome_words, word);
    if (found == outcome_words.end()) return std::nullopt;
    return static_cast<TestOutcome>(found - outcome_words.begin());
}

std::string result_line(const TestResult& result) {
    return fmt::format("{}\t{}\t{}\n", word_for(result.outcome), as_field(result.suite), as_field(result.name));
}

std::string report_as_lines(const TestReport& report) {
    std::string lines;
    for (const auto& runner : report.runners) lines += fmt::format("runner\t{}\n", runner);
    for (const auto& test : report.tests) lines += result_line(test);
    if (report.is_cut_short) lines += "cut-short\n";
    if (!report.problem.empty()) lines += fmt::format("problem\t{}\n", report.problem);
    return lines.append(last_report_line);
}

Result<TestReport> report_from_lines(std::string_view lines) {
    if (!lines.ends_with(last_report_line)) return fail("its answer is incomplete");
    lines.remove_suffix(last_report_line.size());
    TestReport report;
    while (!lines.empty()) {
        const auto [line, later] = cut(lines, '\n');
        lines = later;
        const auto [word, fields] = cut(line, '\t');
        const auto [first, second] = cut(fields, '\t');
        if (!is_checked_name(first) || !is_checked_name(second)) return fail("its answer has an unchecked name");
        if (const auto outcome = outcome_named(word); outcome && report.tests.size() < report_limits::tests) {
            report.tests.push_back({std::string(first), std::string(second), *outcome});
        } else if (word == "runner" && report.runners.size() < most_runners) {
            report.runners.emplace_back(first);
        } else if (word == "cut-short") {
            report.is_cut_short = true;
        } else if (word == "problem") {
            report.problem = first;
        } else {
            return fail("its answer is malformed");
        }
    }
    return report;
}

}  // namespace berm
