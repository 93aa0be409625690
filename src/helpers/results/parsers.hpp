#pragma once

// One parser for each form of test report. All of their input is hostile.

#include <map>

#include "base/result.hpp"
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

}  // namespace berm::results
