// The Test Anything Protocol, up to version 14. One text may hold several streams, one after another.

#include "helpers/results/parsers.hpp"
#include "protocol/report_limits.hpp"

namespace berm::results {
namespace {

constexpr std::size_t subtest_indent = 4;

struct TestPoint {
    std::string name;
    TestOutcome outcome{};
    std::size_t depth = 0;
    bool is_numbered = false;
};

std::optional<TestPoint> parse_test_point(std::string_view line) {
    const bool has_failed = skip_prefix(line, "not ");
    if (!skip_prefix(line, "ok") || !(line.empty() || line.starts_with(' ')) || line.starts_with("  \t"))
        return std::nullopt;
    line = trim(line);
    TestPoint point{.outcome = has_failed ? TestOutcome::failed : TestOutcome::passed};
    point.is_numbered = parse_unsigned(cut(line, ' ').first).has_value();
    if (point.is_numbered) line = cut(line, ' ').second;
    skip_prefix(line, "- ");
    for (auto at = line.find('#'); at != std::string_view::npos; at = line.find('#', at + 1)) {
        if (at != 0 && line[at - 1] != ' ') continue;
        const auto directive = lower_case(trim(line.substr(at + 1, 8)));
        const bool is_excused = directive.starts_with("skip") || directive.starts_with("todo");
        if (is_excused) point.outcome = TestOutcome::skipped;
        if (is_excused || directive.starts_with("time=")) line = line.substr(0, at);
    }
    point.name = trim(line).substr(0, 8 * report_limits::name_bytes);
    return point;
}

std::optional<std::uint64_t> parse_plan(std::string_view line) {
    return skip_prefix(line, "1..") ? parse_unsigned(trim(before(line, "#"))) : std::nullopt;
}

class TapReader {
public:
    TapReader(Source source, Tally& tally) : source_(source), tally_(tally) {}

    void take(std::string_view whole) {
        const auto indent = length_of_run(whole, " ");
        const auto line = whole.substr(indent);
        if (yaml_indent_ && (line.empty() || indent >= *yaml_indent_)) {
            if (line == "..." && indent == *yaml_indent_) yaml_indent_.reset();
            return;
        }
        yaml_indent_.reset();
        if (line == "---" && indent != 0) {
            yaml_indent_ = indent;
        } else if (whole.starts_with("TAP version ")) {
            end_stream();
            stream_.has_version = true;
        } else if (const auto plan = parse_plan(whole)) {
            take_plan(*plan);
        } else if (line.starts_with("Bail out!")) {
            stream_.has_bailed_out = true;
        } else if (auto point = indent % subtest_indent == 0 ? parse_test_point(line) : std::nullopt) {
            point->depth = indent / subtest_indent;
            take_point(std::move(*point));
        }
    }

    // Returns whether there was any stream.
    bool finish() {
        end_stream();
        return has_streams_;
    }

private:
    struct Stream {
        std::vector<TestPoint> points;
        std::optional<std::uint64_t> plan;
        std::uint64_t numbered = 0;  // this and `unnumbered` count only the top level
        std::uint64_t unnumbered = 0;
        bool has_version = false;
        bool has_bailed_out = false;

        // Among numbered lines, one that only starts with "ok" is a test's own output.
        [[nodiscard]] bool counts_unnumbered() const { return numbered == 0 || plan == numbered + unnumbered; }
        [[nodiscard]] std::uint64_t count() const { return numbered + (counts_unnumbered() ? unnumbered : 0); }
    };

    void take_plan(std::uint64_t plan) {
        if (stream_.plan) end_stream();
        // Prose that came before a leading plan is not part of the stream.
        if (source_ == Source::screen && stream_.numbered == 0 && stream_.unnumbered != plan)
            stream_ = {.has_version = stream_.has_version};
        stream_.plan = plan;
        if (!stream_.points.empty()) end_stream();
    }

    void take_point(TestPoint point) {
        if (point.depth > report_limits::nesting) return;
        if (point.is_numbered && stream_.numbered != 0 && stream_.plan == stream_.numbered) end_stream();
        if (point.depth == 0) ++(point.is_numbered ? stream_.numbered : stream_.unnumbered);
        // One more than the limit is enough for the tally to refuse.
        if (stream_.points.size() <= report_limits::tests) stream_.points.push_back(std::move(point));
    }

    void end_stream() {
        auto stream = std::exchange(stream_, {});
        const bool is_tap =
            source_ == Source::file ? stream.plan || !stream.points.empty() : stream.plan && !stream.points.empty();
        if (!is_tap && !stream.has_version) return;
        has_streams_ = true;
        tally_.add_runner("tap");
        if (stream.has_bailed_out || stream.plan != stream.count()) tally_.cut_short();
        if (!stream.counts_unnumbered())
            std::erase_if(stream.points, [](const TestPoint& point) { return !point.is_numbered; });
        // A subtest's lines come before the line that names it.
        Strings path;
        for (auto at = stream.points.size(); at > 0; --at) {
            auto& point = stream.points[at - 1];
            path.resize(point.depth);
            if (!path.empty() && !path.back().empty()) point.name.insert(0, path.back() + " > ");
            path.push_back(point.name.substr(0, report_limits::name_bytes));
        }
        for (const auto& point : stream.points) tally_.add("tap", point.name, point.outcome);
    }

    Source source_;
    Tally& tally_;
    Stream stream_;
    std::optional<std::size_t> yaml_indent_;
    bool has_streams_ = false;
};

}  // namespace

Result<> read_tap(std::string_view text, Source source, Tally& tally) {
    skip_prefix(text, "\xef\xbb\xbf");
    TapReader reader(source, tally);
    for_each_line(text, [&](std::string_view line) { reader.take(line); });
    if (!reader.finish() && source == Source::file) return fail("it is neither JUnit XML nor TAP");
    return {};
}

}  // namespace berm::results
