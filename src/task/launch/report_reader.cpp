#include "task/launch/report_reader.hpp"

#include "boundary/helper/helper.hpp"

namespace berm {
namespace {

// Output with none of these holds nothing that berm-results reads.
constexpr std::array signs_of_results{"1..",          "TAP version",  "running ", "could not compile",
                                      "Test project", "[==========]", "surefire", "maven-compiler-",
                                      "> Task :",     "for task ':"};

Result<TestReport> ask_parser(const Path& project, const std::vector<protocol::ReportPiece>& pieces) {
    const auto parser = TRY(Helper<protocol::ResultsLink>::start("berm-results", report_limits::reading_time));
    TRY(parser.send(protocol::ParseReports{project}));
    for (const auto& piece : pieces) TRY(parser.send(piece));
    auto report = TRY(parser.ask<TestReport>(protocol::Done{}));
    return is_checked(report) ? Result<TestReport>(std::move(report))
                              : parser.broken("its answer has an unchecked name");
}

}  // namespace

bool is_checked(const TestReport& report) {
    constexpr std::size_t most_runners = 32;
    const auto is_name = [](const std::string& name) {
        return name.size() <= report_limits::name_bytes && inert(name) == name;
    };
    const auto is_test = [&](const TestResult& test) {
        return is_name(test.suite) && is_name(test.name) && test.outcome <= TestOutcome::unloadable;
    };
    return report.runners.size() <= most_runners && report.tests.size() <= report_limits::tests &&
           is_name(report.problem) && std::ranges::all_of(report.runners, is_name) &&
           std::ranges::all_of(report.tests, is_test);
}

void ReportReader::take(const protocol::ReportPiece& piece) {
    // Names and empty pieces take memory too.
    constexpr std::size_t most_held = report_limits::bytes + (report_limits::files * 4096);
    if (!problem_.empty()) return;
    files_ += piece.name.empty() ? 0 : 1;
    bytes_ += piece.bytes.size();
    held_ += sizeof piece + piece.name.size() + piece.bytes.size();
    problem_ = excess_of_reports(files_, held_ > most_held ? held_ : bytes_);
    if (problem_.empty()) pieces_.push_back(piece);
}

void ReportReader::take_output(std::string_view bytes) {
    const auto room = report_limits::screen_bytes - screen_.size();
    screen_ += bytes.substr(0, room);
    screen_overflowed_ = screen_overflowed_ || bytes.size() > room;
}

TestReport ReportReader::read() {
    using protocol::ReportKind;

    if (!problem_.empty()) return {.problem = problem_};
    const auto is_on_screen = [&](const char* sign) { return mentions(screen_, sign); };
    if (std::ranges::any_of(signs_of_results, is_on_screen)) {
        constexpr std::size_t step = protocol::largest_frame / 2;
        for (std::size_t at = 0; at < screen_.size(); at += step)
            pieces_.push_back({ReportKind::screen, at == 0 ? "the output" : "", screen_.substr(at, step)});
        if (screen_overflowed_) pieces_.push_back({ReportKind::screen_overflow, "the output"});
    }
    if (pieces_.empty()) return {};
    auto report = ask_parser(project_, pieces_);
    if (!report) return {.problem = "the reports could not be read: " + report.error().message};
    return std::move(*report);
}

}  // namespace berm
