#include "helpers/results/clean_room_report.hpp"

#include <cctype>
#include <set>

#include "helpers/results/parsers.hpp"

namespace berm::results {
namespace {

using protocol::ReportKind;
using protocol::ReportPiece;

// Reporters join the parts of a test's name in their own ways, so only letters and digits are compared.
std::string letters_of(std::string_view name) {
    auto letters = lower_case(name);
    std::erase_if(letters, [](unsigned char letter) { return letter < 0x80 && std::isalnum(letter) == 0; });
    return letters;
}

// Without the class or the blocks that it is in.
std::string_view last_part_of(std::string_view name) {
    for (const std::string_view joint : {" > ", "::", "."}) {
        if (const auto at = before(name, "[").rfind(joint); at != std::string_view::npos)
            return name.substr(at + joint.size());
    }
    return name;
}

bool has_failure(const TestReport& report) {
    return std::ranges::any_of(report.tests, [](const TestResult& test) {
        return test.outcome == TestOutcome::failed || test.outcome == TestOutcome::unloadable;
    });
}

bool looks_like_xml(std::string_view text) {
    skip_prefix(text, "\xef\xbb\xbf");
    return trim(text).starts_with('<') || text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff");
}

class Assembly {
public:
    Assembly(const std::vector<ReportPiece>& files, const Path& project) : files_(files), tally_(project) {
        for (const auto* file : of_kind(ReportKind::screen)) screen_ = file->bytes;
    }

    TestReport assemble() {
        for (const auto* file : of_kind(ReportKind::problem)) tally_.complain(file->bytes);
        for (const auto* file : of_kind(ReportKind::journal)) note(*file, read_journal(file->bytes, tally_));
        for (const auto* file : of_kind(ReportKind::cargo_log)) read_cargo(file->bytes, Source::file, tally_);
        // What a hooked runner shows may be the output of a runner that one of its tests started.
        is_screen_taken_ = !tally_.report().runners.empty();
        add_java();
        if (!add_ctest()) add_googletest();
        if (tally_.report().runners.empty())
            from_screen([&](Tally& read) { read_cargo(screen_, Source::screen, read); });
        add_named();
        if (tally_.report().runners.empty())
            from_screen([&](Tally& read) { best_effort(read_tap(screen_, Source::screen, read)); });
        return tally_.report();
    }

private:
    [[nodiscard]] std::vector<const ReportPiece*> of_kind(ReportKind kind) const {
        std::vector<const ReportPiece*> found;
        for (const auto& file : files_) {
            if (file.kind == kind) found.push_back(&file);
        }
        return found;
    }

    [[nodiscard]] bool has(ReportKind kind) const { return !of_kind(kind).empty(); }

    void note(const ReportPiece& file, const Result<>& outcome) {
        if (!outcome) tally_.complain(fmt::format("{} cannot be read: {}", file.name, outcome.error().message));
    }

    void from_screen(const std::function<void(Tally&)>& parse) {
        auto read = tally_.blank();
        parse(read);
        if (has(ReportKind::screen_overflow) && !read.report().tests.empty())
            read.complain(
                fmt::format("the output that holds the results is over {}", Bytes{report_limits::screen_bytes}));
        tally_.add_all(read.report());
    }

    void add_java() {
        for (const auto* file : of_kind(ReportKind::surefire)) note(*file, read_junit(file->bytes, "maven", tally_));
        for (const auto* file : of_kind(ReportKind::gradle)) note(*file, read_junit(file->bytes, "gradle", tally_));
        if (!is_screen_taken_ || has(ReportKind::surefire) || has(ReportKind::gradle))
            from_screen([&](Tally& read) { read_java_build(screen_, read); });
    }

    // Returns whether CTest was heard on the screen. It then ran without the shim, and its programs wrote XML too.
    bool add_ctest() {
        CTestDetails details;
        for (const auto* file : of_kind(ReportKind::ctest_details)) read_ctest_details(file->bytes, details);
        for (const auto* file : of_kind(ReportKind::ctest_log)) read_ctest(file->bytes, details, tally_);
        if (has(ReportKind::ctest_log)) is_screen_taken_ = true;
        if (has(ReportKind::ctest_log) || (is_screen_taken_ && !has(ReportKind::ctest_details))) return false;
        from_screen([&](Tally& read) { read_ctest(screen_, details, read); });
        return contains(tally_.report().runners, "ctest");
    }

    void add_googletest() {
        auto from_xml = tally_.blank();
        for (const auto* file : of_kind(ReportKind::googletest))
            note(*file, read_junit(file->bytes, "googletest", from_xml));
        const bool has_xml = !from_xml.report().runners.empty();
        const bool is_unfinished = has(ReportKind::googletest_unfinished);
        tally_.add_all(from_xml.report());
        if (is_unfinished) {
            tally_.add_runner("googletest");
            tally_.cut_short();
        }
        if (is_screen_taken_ && !is_unfinished) return;
        from_screen([&](Tally& read) {
            for (const auto& run : googletest_runs_in(screen_)) {
                if (run.is_finished && (has_xml || is_screen_taken_)) continue;
                read.add_runner("googletest");
                if (!run.is_finished) read.cut_short();
                for (const auto& test : run.tests) read.add(test.suite, test.name, test.outcome);
            }
        });
    }

    // A file that the user named may be a second report of a runner that was heard already.
    void add_named() {
        if (!has(ReportKind::named)) return;
        std::set<std::string, std::less<>> heard;
        for (const auto& test : tally_.report().tests)
            heard.insert({letters_of(test.name), letters_of(last_part_of(test.name))});
        heard.erase("");
        const bool heard_failure = has_failure(tally_.report());
        for (const auto* file : of_kind(ReportKind::named)) {
            auto read = tally_.blank();
            note(*file, looks_like_xml(file->bytes) ? read_junit(file->bytes, "junit", read)
                                                    : read_tap(file->bytes, Source::file, read));
            const auto& tests = read.report().tests;
            const auto known = std::ranges::count_if(
                tests, [&](const TestResult& test) { return heard.contains(letters_of(test.name)); });
            const bool repeats =
                static_cast<std::size_t>(known) * 2 > tests.size() && (heard_failure || !has_failure(read.report()));
            if (!repeats) tally_.add_all(read.report());
        }
    }

    const std::vector<ReportPiece>& files_;
    Tally tally_;
    std::string_view screen_;
    bool is_screen_taken_ = false;
};

}  // namespace

TestReport report_of(const std::vector<ReportPiece>& files, const Path& project) {
    return Assembly(files, project).assemble();
}

}  // namespace berm::results
