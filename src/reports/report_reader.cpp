#include "reports/report_reader.hpp"

#include <fcntl.h>
#include <poll.h>

#include "base/files.hpp"
#include "base/loop.hpp"
#include "base/process.hpp"
#include "protocol/frames.hpp"
#include "reports/limits.hpp"
#include "reports/report_lines.hpp"

namespace berm {
namespace {

// Output with none of these holds nothing that berm-results reads.
constexpr std::array signs_of_results{"1..",          "TAP version",  "running ", "could not compile",
                                      "Test project", "[==========]", "surefire", "maven-compiler-",
                                      "> Task :",     "for task ':"};

Result<std::string> read_answer(const Fd& output) {
    constexpr std::size_t longest_answer = 2 * report_limits::all_name_bytes;
    const auto due = Clock::now() + report_limits::reading_time;
    std::string answer;
    while (answer.size() <= longest_answer) {
        const auto left = std::chrono::ceil<Duration>(due - Clock::now());
        if (left <= Duration{} || !wait_for(output.get(), POLLIN, static_cast<int>(left.count())))
            return fail("it took more than {}", describe(report_limits::reading_time));
        const auto piece = TRY(read_some(output.get()));
        if (piece.empty()) return answer;
        answer += piece;
    }
    return fail("its answer is too long");
}

Result<TestReport> ask_parser(const Path& project, std::string_view frames) {
    const auto program = TRY(find_own_program("berm-results"));
    const auto input = TRY(input_of(frames));
    const auto null = TRY(open_file("/dev/null", O_WRONLY));
    auto output = TRY(make_pipe());
    const auto parser =
        TRY(Child::spawn({{program.str(), project.str()}}, input.get(), output.writer.get(), null.get()));
    output.writer.close();
    return report_from_lines(TRY(read_answer(output.reader)));
}

}  // namespace

std::string excess_of_reports(std::size_t files, std::size_t bytes) {
    if (files > report_limits::files) return fmt::format("there are more than {} report files", report_limits::files);
    if (bytes > report_limits::bytes) return fmt::format("the reports are over {} in all", Bytes{report_limits::bytes});
    return {};
}

void ReportReader::take(const protocol::ReportPiece& piece) {
    // Names and empty pieces take memory too.
    constexpr std::size_t most_frames = report_limits::bytes + (report_limits::files * 4096);
    if (!problem_.empty()) return;
    files_ += piece.name.empty() ? 0 : 1;
    bytes_ += piece.bytes.size();
    problem_ = excess_of_reports(files_, frames_.size() > most_frames ? frames_.size() : bytes_);
    if (problem_.empty()) protocol::encode(piece, frames_);
}

void ReportReader::take_output(std::string_view bytes) {
    const auto room = report_limits::screen_bytes - screen_.size();
    screen_ += bytes.substr(0, room);
    screen_overflowed_ = screen_overflowed_ || bytes.size() > room;
}

TestReport ReportReader::read() {
    using protocol::ReportKind;
    using protocol::ReportPiece;
    if (!problem_.empty()) return {.problem = problem_};
    const auto is_on_screen = [&](const char* sign) { return screen_.find(sign) != std::string::npos; };
    if (std::ranges::any_of(signs_of_results, is_on_screen)) {
        constexpr std::size_t step = protocol::largest_frame / 2;
        for (std::size_t at = 0; at < screen_.size(); at += step)
            protocol::encode(ReportPiece{ReportKind::screen, at == 0 ? "the output" : "", screen_.substr(at, step)},
                             frames_);
        if (screen_overflowed_) protocol::encode(ReportPiece{ReportKind::screen_overflow, "the output"}, frames_);
    }
    if (frames_.empty()) return {};
    auto report = ask_parser(project_, frames_);
    if (!report) return {.problem = "berm-results could not read the reports: " + report.error().message};
    return std::move(*report);
}

}  // namespace berm
