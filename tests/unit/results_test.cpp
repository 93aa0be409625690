#include "helpers/results/clean_room_report.hpp"
#include "helpers/results/names.hpp"
#include "property.hpp"
#include "protocol/report_limits.hpp"
#include "protocol/test_report.hpp"
#include "task/launch/report_reader.hpp"

namespace berm {
namespace {

using protocol::ReportKind;

// The report of one file, with spaces for tabs.
std::string heard_from(ReportKind kind, const std::string& bytes) {
    const auto report = results::report_of({{kind, "file", bytes}}, "/project");
    std::string lines;
    for (const auto& runner : report.runners) lines += "runner " + runner + "\n";
    for (const auto& test : report.tests) lines += result_line(test);
    if (report.is_cut_short) lines += "cut-short\n";
    if (!report.problem.empty()) lines += "problem " + report.problem + "\n";
    std::ranges::replace(lines, '\t', ' ');
    return lines;
}

TEST(Results, NamesLoseWhatVariesBetweenRuns) {
    const auto stable = [](std::string_view name) { return results::without_what_varies(name, "/tmp/project"); };
    EXPECT_EQ(stable("/tmp/project/tests/a.py"), "tests/a.py");
    EXPECT_EQ(stable("t[<Box at 0x7f3a5c001230>] Box@1b6d3586"), "t[<Box at 0x*>] Box@*");
    EXPECT_EQ(stable("t[/tmp/tmpx8_k/a] /tmp/pytest-of-me/pytest-3/b"), "t[/tmp/*/a] /tmp/*/b");
    EXPECT_EQ(stable("at 2026-01-02T03:04:05.678Z"), "at (time)Z");
    for (const auto* constant : {"0xdeadbeef", "0xffffffffffffffff", "me@example", "2026-01-02T03:04:05.000Z", "/tmp/"})
        EXPECT_EQ(stable(constant), constant);
}

TEST(Results, LongNamesAreCutAndStayDistinct) {
    const std::string start(report_limits::name_bytes, 'a');
    EXPECT_EQ(results::bounded(start), start);
    EXPECT_NE(results::bounded(start + "b"), results::bounded(start + "c"));
    EXPECT_EQ(results::bounded(start + "b").size(), report_limits::name_bytes);
    EXPECT_EQ(results::bounded("a\033[2J\tb"), "a\\x1b[2J b");
}

TEST(Results, AJournalKeepsWhatCameBeforeItsRunnerDied) {
    EXPECT_EQ(
        heard_from(ReportKind::journal, "begin\tmocha\npassed\ts\ta\npassed\ts\tb\namend\tfailed\ts\ta\npassed\ts\tha"),
        "runner mocha\nfailed s a\npassed s b\ncut-short\n");
    EXPECT_EQ(heard_from(ReportKind::journal, "begin\tmine\nend\n"),
              "problem file cannot be read: it has a line that no hook wrote\n");
}

TEST(Results, TapHasSubtestsDirectivesAndSeveralStreams) {
    EXPECT_EQ(
        heard_from(
            ReportKind::named,
            "\xef\xbb\xbfTAP version 14\r\n# Subtest: outer\r\n    not ok 1 - inner\r\n      ---\r\n      text: |\r\n"
            "        ok 9\r\n      ...\r\n    1..1\r\nnot ok 1 - outer # time=3ms\r\nok then\r\nok 2 a \\# b # SKIP "
            "why\r\n"
            "1..2\r\n1..1\nok\n"),
        "runner tap\nfailed tap outer > inner\nfailed tap outer\nskipped tap a \\# b\npassed tap (unnamed)\n");
}

TEST(Results, TapWithoutItsPlanIsCutShort) {
    EXPECT_EQ(heard_from(ReportKind::named, "ok 1 a\n"), "runner tap\npassed tap a\ncut-short\n");
    EXPECT_EQ(heard_from(ReportKind::screen, "TAP version 13\nok 1 a\n"), "runner tap\npassed tap a\ncut-short\n");
    EXPECT_EQ(heard_from(ReportKind::screen, "1..1\nok 1 a\nBail out!\n"), "runner tap\npassed tap a\ncut-short\n");
    EXPECT_EQ(heard_from(ReportKind::named, "hello\n"),
              "problem file cannot be read: it is neither JUnit XML nor TAP\n");
}

TEST(Results, ProseOnTheScreenIsNoReport) {
    for (const auto* prose :
         {"ok 1 thing\n", "1..5\n", "ok  \tcalc\t0.1s\n1..1\n", "running 3 tests\n", "Test project plan\n"})
        EXPECT_EQ(heard_from(ReportKind::screen, prose), "") << prose;
}

TEST(Results, JUnitCountsARetriedTestOnce) {
    EXPECT_EQ(heard_from(
                  ReportKind::surefire,
                  "<testsuite name='S'><testcase name='a' classname='A'><flakyFailure/></testcase>"
                  "<testcase name='b&#10;'><failure/><rerunFailure/></testcase><testcase name='c'><skipped/></testcase>"
                  "<testcase name='' classname='D'><error/></testcase></testsuite>"),
              "runner maven\npassed A a\nfailed S b\nskipped S c\nunloadable D \n");
}

TEST(Results, HostileXmlIsRefused) {
    EXPECT_EQ(heard_from(ReportKind::named, "<!DOCTYPE a [<!ENTITY b 'c'>]><testsuite/>"),
              "problem file cannot be read: it has a DOCTYPE, which a report may not have\n");
    std::string deep;
    for (std::size_t depth = 0; depth <= report_limits::nesting; ++depth) deep += "<testsuite>";
    EXPECT_EQ(heard_from(ReportKind::named, deep), "problem file cannot be read: it is nested more than 100 deep\n");
}

TEST(Results, CargosListOfFailuresHasTheLastWord) {
    EXPECT_EQ(
        heard_from(ReportKind::cargo_log,
                   "     Running unittests src/lib.rs (target/debug/deps/calc-1a2b)\nrunning 2 tests\n"
                   "test a ... chatter\nFAILED\nmoretest b ... \033[32mok\033(B\033[m\ntest tests/ui/c.rs ... ok\n"
                   "failures:\n---- a stdout ----\n    b\nfailures:\n    a\ntest result: FAILED. 1 passed\n"),
        "runner cargo\nfailed src/lib.rs (calc) a\npassed src/lib.rs (calc) b\n");
}

TEST(Results, CTestCountsARepeatedTestOnce) {
    EXPECT_EQ(
        heard_from(
            ReportKind::ctest_log,
            "Test project /b\n1/1 Test #1: a b ...***Failed    0.01 sec\n    Test #1: a b ...   Passed    0.01 sec\n"
            "100% tests passed, 0 tests failed out of 1\n"),
        "runner ctest\npassed ctest a b\n");
}

TEST(Results, TooManyTestsAreRefused) {
    std::string journal;
    for (std::size_t count = 0; count <= report_limits::tests; ++count) journal += "passed\t\ta\n";
    const auto report = results::report_of({{ReportKind::journal, "file", journal}}, "/project");
    EXPECT_EQ(report.problem, "there are more than 500000 tests");
    EXPECT_EQ(report.tests.size(), report_limits::tests);
}

TEST(Results, TheHostHoldsAGuestToTheLimitOnFiles) {
    ReportReader reader("/project");
    for (std::size_t count = 0; count <= report_limits::files; ++count) reader.take({ReportKind::named, "file"});
    EXPECT_EQ(reader.read().problem, "there are more than 20000 report files");
}

TEST(Results, WithNothingToParseNoParserIsStarted) {
    ReportReader reader("/project");
    reader.take_output("all good\n");
    const auto report = reader.read();
    EXPECT_TRUE(report.runners.empty() && report.tests.empty() && report.problem.empty());
}

TEST(Results, TheHostChecksTheParsersAnswer) {
    EXPECT_TRUE(is_checked({.tests = {{"s", "a"}}}));
    EXPECT_FALSE(is_checked({.tests = {{"s", "\033[2J"}}}));
    EXPECT_FALSE(is_checked({.tests = {{"s", std::string(report_limits::name_bytes + 1, 'a')}}}));
    EXPECT_FALSE(is_checked({.tests = {{"s", "a", TestOutcome{9}}}}));
}

TEST(Results, AnyInputGivesAnAnswerThatTheHostTakes) {
    testing::for_all([] {
        const auto text = *testing::text_from({"\n",
                                               "\n",
                                               "\t",
                                               " ",
                                               "    ",
                                               "\033",
                                               "\xff",
                                               "\xe2\x80\xae\xe2\x80\xac",
                                               std::string(300, 'x'),
                                               "begin\tgo\n",
                                               "passed\t",
                                               "amend\t",
                                               "ok ",
                                               "not ok 1",
                                               "1..1",
                                               "# SKIP",
                                               "---",
                                               "<testsuite>",
                                               "<testcase name='",
                                               "'/>",
                                               "</testsuite>",
                                               "running 1 test\n",
                                               "test ",
                                               " ... ",
                                               "failures:\n",
                                               "test result: ",
                                               "     Running ",
                                               "   Doc-tests ",
                                               "Test project /\n",
                                               "Test #1: ",
                                               "***",
                                               "   Passed ",
                                               "[==========] Running 1\n",
                                               "[ RUN      ] ",
                                               "/tmp/",
                                               "pytest-of-",
                                               "0x"});
        const auto kind = static_cast<ReportKind>(*rc::gen::inRange(0, static_cast<int>(ReportKind::problem) + 1));
        RC_ASSERT(is_checked(results::report_of({{kind, "file", text}}, "/project")));
    });
}

TEST(Results, TapAndJUnitAgreeOnAnyOutcomes) {
    testing::for_all([](const std::vector<bool>& passes) {
        std::string tap = fmt::format("1..{}\n", passes.size());
        std::string xml = "<testsuite name='tap'>";
        for (std::size_t at = 0; at < passes.size(); ++at) {
            tap += fmt::format("{}ok {} - t{}\n", passes[at] ? "" : "not ", at + 1, at);
            xml += fmt::format("<testcase name='t{}'>{}</testcase>", at, passes[at] ? "" : "<failure/>");
        }
        const auto from_tap = heard_from(ReportKind::named, tap);
        const auto from_xml = heard_from(ReportKind::named, xml + "</testsuite>");
        RC_ASSERT(static_cast<std::size_t>(std::ranges::count(from_tap, '\n')) == passes.size() + 1);
        RC_ASSERT(cut(from_tap, '\n').second == cut(from_xml, '\n').second);
    });
}

}  // namespace
}  // namespace berm
