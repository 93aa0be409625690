#pragma once

// One parser for each form of test report. All of their input is hostile.

#include <map>

#include "base/result.hpp"
#include "base/text.hpp"
#include "helpers/results/tally.hpp"

namespace berm::results {

// Where text came from. The screen holds much that is no report, so a parser asks more of it.
enum class Source : std::uint8_t { file, screen };

// What one of berm's hooks wrote about one run.
Result<> read_journal(std::string_view text, Tally& tally);

// JUnit XML, as this runner writes it.
Result<> read_junit(std::string_view xml, std::string_view runner, Tally& tally);

Result<> read_tap(std::string_view text, Source source, Tally& tally);

// The output of `cargo test`.
void read_cargo(std::string_view text, Source source, Tally& tally);

// One run of a GoogleTest program, as its output shows it.
struct GoogleTestRun {
    std::vector<TestResult> tests;
    std::uint64_t planned = 0;
    bool is_finished = false;
};
std::vector<GoogleTestRun> googletest_runs_in(std::string_view text);

// The GoogleTest runs inside each of CTest's tests, by that test's name, from a LastTest.log.
using CTestDetails = std::map<std::string, std::vector<GoogleTestRun>, std::less<>>;
void read_ctest_details(std::string_view text, CTestDetails& details);
// The output of `ctest`.
void read_ctest(std::string_view text, const CTestDetails& details, Tally& tally);

// What Maven and Gradle say only on the screen: that code did not compile, had no tests, or ended its JVM.
void read_java_build(std::string_view screen, Tally& tally);

// The small text functions that the parsers of test runners' output share.
constexpr std::string_view decimal_digits = "0123456789";

// Visits each line, without its end and its colours.
inline void for_each_line(std::string_view text, const std::function<void(std::string_view)>& visit) {
    std::string plain;
    while (!text.empty()) {
        auto [line, rest] = cut(text, '\n');
        text = rest;
        while (line.ends_with('\r')) line.remove_suffix(1);
        plain.clear();
        for (auto start = line.find('\033'); start != std::string_view::npos; start = line.find('\033')) {
            plain += line.substr(0, start);
            line.remove_prefix(std::min(line.find_first_not_of("[(0123456789;:?", start + 1), line.size() - 1) + 1);
        }
        visit(plain.append(line));
    }
}

// Drops the prefix from the text, if it starts so.
inline bool skip_prefix(std::string_view& text, std::string_view prefix) {
    if (!text.starts_with(prefix)) return false;
    text.remove_prefix(prefix.size());
    return true;
}

// What is before the first mark; all of the text if there is none.
inline std::string_view before(std::string_view text, std::string_view mark) {
    return text.substr(0, text.find(mark));
}

// How many of these letters the text starts with.
inline std::size_t length_of_run(std::string_view text, std::string_view letters) {
    return std::min(text.find_first_not_of(letters), text.size());
}

}  // namespace berm::results
