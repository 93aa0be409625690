#include "helpers/results/clean_room_report.hpp"
#include "target.hpp"
#include "task/launch/report_reader.hpp"

namespace berm::fuzz {
namespace {

using protocol::ReportKind;

bool check_reports(const std::vector<protocol::ReportPiece>& files) {
    const auto report = results::report_of(files, "/project");
    require(is_checked(report), "the host takes the answer as it is");
    return !report.tests.empty() && report.problem.empty();
}

template <ReportKind Kind>
bool check_report_of_kind(std::string_view input) {
    return check_reports({{Kind, "file", std::string(input)}});
}

bool check_ctest_logs(std::string_view input) {
    const auto [log, details] = parts_of<2>(input);
    return check_reports({{ReportKind::ctest_log, "log", log}, {ReportKind::ctest_details, "details", details}});
}

}  // namespace

Targets result_targets() {
    const std::string cases =
        "[==========] Running 2 tests\n[ RUN      ] A.B\n[       OK ] A.B (0 ms)\n[ DISABLED ] A.C\n[ RUN      ] A.D\n";
    const std::string ctest =
        "Test project /b\n1/2 Test #1: a ...   Passed  0 sec\n2/2 Test #2: b ...***Skipped 0 sec\n100% tests passed\n";
    const std::string tap =
        "TAP version 14\n    ok 1 - a # SKIP\n    1..1\nnot ok 1 - b\n  ---\n  c: d\n  ...\n1..1\nBail out!\n";
    const std::string cargo =
        "     Running unittests src/lib.rs (deps/a-1)\nrunning 1 test\ntest a - should panic ... ok\nfailures:\n    "
        "a\ntest result: FAILED\n"
        "   Doc-tests a\nrunning 1 test\ntest src/lib.rs - a (line 1) ... ignored\nerror: test failed\nerror: could "
        "not compile `a` (test \"b\")\n";
    return {
        {"test-journal",
         check_report_of_kind<ReportKind::journal>,
         {"begin\tpytest\npassed\t/project/a.py\tt[0x7f0000001230 /tmp/x 2026-01-02 "
          "03:04:05.6]\namend\tfailed\ta\tb\nend\n"}},
        {"named-report",
         check_report_of_kind<ReportKind::named>,
         {tap,
          "<testsuites><testsuite name='s'><testcase classname='c' name='a' "
          "status='run'><failure/><skipped/></testcase></testsuite></testsuites>"}},
        {"test-output",
         check_report_of_kind<ReportKind::screen>,
         {tap, cases, ctest, "[ERROR] Failed to execute goal x on project a: Compilation failure\n",
          "Execution failed for task ':compileJava'.\n", cargo}},
        {"ctest-logs", check_ctest_logs, {of_parts({ctest, "1/2 Test: a\n" + cases + "<end of output>\n"})}},
    };
}

}  // namespace berm::fuzz
