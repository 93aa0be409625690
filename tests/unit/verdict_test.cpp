#include "property.hpp"
#include "verdict/comparison.hpp"
#include "verdict/diagnosis.hpp"
#include "verdict/mixed_trees.hpp"

namespace berm::testing {
namespace {

using enum TestOutcome;

Tally tally_of(std::initializer_list<std::vector<TestResult>> runs) {
    Tally tally;
    for (const auto& tests : runs) tally.add({.runners = {"any"}, .tests = tests});
    return tally;
}

Evidence evidence_for(const std::vector<TestResult>& start, const std::vector<TestResult>& result) {
    return compare_tests({tally_of({start}), tally_of({result})}, {}).evidence;
}

TEST(Verdict, ATestIsMatchedAcrossFilesClassesAndParameters) {
    const auto found = evidence_for({{"a.py", "Old::test_x"}, {"a.py", "test_y[1]"}, {"a.js", "took 17 ms"}},
                                    {{"b.py", "New::test_x"}, {"a.py", "test_y[1-True]"}, {"a.js", "took 9 ms"}});
    EXPECT_TRUE(found.missing.empty() && found.added.empty());
}

TEST(Verdict, OneTestStandsInForOnlyOne) {
    EXPECT_EQ(evidence_for({{"a", "x"}, {"b", "x"}}, {{"c", "x"}}).missing.count, 1U);
    EXPECT_EQ(evidence_for({{"a", "x"}, {"a", "x"}}, {{"a", "x"}}).missing.count, 1U);
    EXPECT_EQ(evidence_for({{"a", "y[1]"}, {"a", "y[2]"}}, {{"a", "y[2]"}}).missing.names, Strings{"a::y[1]"});
}

TEST(Verdict, ASkippedTestIsMissingOnlyIfItRan) {
    const auto found = evidence_for({{"a", "x", failed}, {"a", "y", skipped}}, {{"a", "x", skipped}});
    EXPECT_EQ(found.missing.names, Strings{"a::x"});
}

TEST(Verdict, OneLuckyPassMendsNothing) {
    const auto start = tally_of({{{"a", "old", failed}, {"a", "good"}}});
    const auto own = tally_of({{{"a", "old", failed}, {"a", "good", failed}}, {{"a", "old"}, {"a", "good"}}});
    const auto found = compare_tests({start, own}, {}).evidence;
    EXPECT_EQ(found.still_failing.names, Strings{"a::old"});
    EXPECT_EQ(found.flaky.count, 2U);
    EXPECT_TRUE(found.fixed.empty() && found.broken.empty());
}

TEST(Verdict, AStartThatDidNotBuildStillHoldsItsTests) {
    const auto old_tests = tally_of({{{"a", "x"}, {"a", "y", failed}}});
    const auto found = compare_tests({Tally(), tally_of({{{"a", "y"}}}), &old_tests}, {}).evidence;
    EXPECT_EQ(found.changed.names, (Strings{"a::x", "a::y"}));
}

TEST(Verdict, APatternNamesWholeParts) {
    const TestId test{"tests/test_a.py", "Api::test_get[a.b-1]"};
    for (const char* pattern : {"test_get", "test_get[a.b-1]", "Api::test_get", "Api.test_get", "Api#test_get",
                                "test_a.py::*", "tests/test_a.py::Api::test_get"})
        EXPECT_TRUE(test.is_named_by(pattern)) << pattern;
    for (const char* pattern : {"get", "test_ge", "test_get[a]", "Api"})
        EXPECT_FALSE(test.is_named_by(pattern)) << pattern;
}

TEST(Verdict, NoTestOfTheStartIsLostUnseen) {
    const auto some_tests = rc::gen::container<std::vector<TestResult>>(rc::gen::construct<TestResult>(
        rc::gen::element<std::string>("a", "b"), rc::gen::element<std::string>("x", "C::x", "y[1]", "y[2]", "z1", "z2"),
        rc::gen::element(passed, failed, skipped)));
    for_all([&] {
        const auto start = *some_tests;
        const auto result = *some_tests;
        const auto found = evidence_for(start, result);
        const auto ran = start.size() - std::ranges::count(start, skipped, &TestResult::outcome);
        RC_ASSERT(found.missing.count + found.ran() >= ran);
        RC_ASSERT(found.failed == found.broken.count + found.still_failing.count);
        const auto same = evidence_for(start, start);
        RC_ASSERT(same.missing.empty() && same.broken.empty() && same.added.empty() && same.fixed.empty());
    });
}

TEST(Verdict, OnlyALastTestCommandIsSureToHaveRunWhole) {
    for (const char* command : {"pytest", "cmake -B b && cmake --build b && ctest --test-dir b", "cd a && npm test"})
        EXPECT_FALSE(may_stop_at_tests(command)) << command;
    for (const char* command : {"pytest && mypy", "npm test && cargo test"})
        EXPECT_TRUE(may_stop_at_tests(command)) << command;
}

TEST(InlineTests, AreCutOffOnlyWhereNoCodeFollows) {
    constexpr std::string_view code = "#[cfg(test)]\nuse a;\nfn f() {\n}\n";
    const std::string tests = "#[cfg(test)]\r\n#[allow(x)]\r\nmod tests {\r\n    fn t() {}\r\n}\r\n";
    const auto source = std::string(code) + tests;
    EXPECT_EQ(split_inline_tests(source)->code, code);
    EXPECT_EQ(split_inline_tests(code)->tests, "");
    EXPECT_FALSE(split_inline_tests(source + "pub fn g() {}\n"));
}

TEST(InlineTests, NeverLoseAByte) {
    const auto lines = rc::gen::container<Strings>(
        rc::gen::element<std::string>("#[cfg(test)]", "mod t {", "}", "    x", "fn f() {", "", "// c", "\r"));
    for_all([&] {
        const auto source = join(*lines, "\n");
        const auto parts = split_inline_tests(source);
        if (!parts) return;
        RC_ASSERT(std::string(parts->code) + std::string(parts->tests) == source);
        RC_ASSERT(parts->tests.find("\nfn f") == std::string_view::npos);
    });
}

}  // namespace
}  // namespace berm::testing
