// Stable Rust has no report but its output, which tests may print into. So a test's line gives its name, and the list
// of failures at the end of each program has the last word.

#include <set>

#include "helpers/results/parsers.hpp"
#include "protocol/report_limits.hpp"

namespace berm::results {
namespace {

// From "unittests src/lib.rs (target/debug/deps/calc-1a2b)" or "tests/api.rs (target/debug/deps/api-3c4d)".
std::string suite_of_program(std::string_view words) {
    if (words.starts_with('`')) words = before(words.substr(1), " ");  // as --verbose has it
    auto program = words.substr(words.rfind('/') + 1);
    program = program.substr(0, program.rfind('-'));
    if (skip_prefix(words, "unittests ")) return fmt::format("{} ({})", before(words, " ("), program);
    return std::string(mentions(words, " (") ? before(words, " (") : program);
}

// From "`calc` (test "api") due to 1 previous error". The file is a guess at Cargo's usual layout.
std::string suite_of_target(std::string_view words) {
    std::string crate(before(after(words, "`"), "`"));
    std::ranges::replace(crate, '-', '_');
    const auto target = before(after(words, "` ("), ")");
    if (target.starts_with("test \"")) return fmt::format("tests/{}.rs", before(after(target, "\""), "\""));
    if (target.starts_with("lib")) return fmt::format("src/lib.rs ({})", crate);
    return target.empty() ? crate : fmt::format("{} ({})", target, crate);
}

std::string_view without_mode(std::string_view name) {
    for (const std::string_view mode : {" - should panic", " - compile fail", " - compile"}) {
        if (name.ends_with(mode)) name.remove_suffix(mode.size());
    }
    return name;
}

class CargoReader {
public:
    explicit CargoReader(Tally& tally) : tally_(tally) {}

    void take(std::string_view line) {
        auto words = trim(line);
        if (line.starts_with("     Running ") && !mentions(line, " --crate-name ") && !is_in_failures_) {
            begin_program(suite_of_program(after(words, " ")), false);
        } else if (line.starts_with("   Doc-tests ") && !is_in_failures_) {
            begin_program(std::string(after(words, " ")), true);
        } else if (depth_ == 0 && skip_prefix(words, "error: could not compile ")) {
            if (const auto suite = suite_of_target(words); uncompiled_.insert(suite).second)
                add(suite, "", TestOutcome::unloadable);
        } else if (line.starts_with("running ") && (line.ends_with(" tests") || line.ends_with(" test"))) {
            if (depth_++ == 0) run_ = {.suite = next_suite_, .is_doc = next_is_doc_};
        } else if (line.starts_with("error: test failed") || line.starts_with("error: doctest failed")) {
            if (depth_ != 0 && !is_in_failures_) end_run(false);
        } else if (depth_ != 0 && line.starts_with("test result: ")) {
            if (--depth_ == 0) end_run(true, mentions(line, "FAILED"));
        } else if (depth_ == 1) {
            take_from_run(line);
        }
    }

    void finish() {
        if (depth_ != 0) end_run(false);
    }

private:
    struct Listed {
        std::string name;
        std::optional<TestOutcome> outcome;
    };
    struct Run {
        std::string suite;
        bool is_doc = false;
        std::vector<Listed> tests;
        std::set<std::string, std::less<>> failures;
    };

    void begin_program(const std::string& suite, bool is_doc) {
        finish();
        next_suite_ = suite.substr(0, report_limits::name_bytes);
        next_is_doc_ = is_doc;
    }

    void take_from_run(std::string_view line) {
        if (line == "failures:" || line == "successes:") {
            // The first such heading is followed by the tests' output, and the last by their names.
            is_in_failures_ = true;
            run_.failures.clear();
        } else if (is_in_failures_) {
            if (skip_prefix(line, "    ")) run_.failures.emplace(line);
        } else if (mentions(line, " ... ") && mentions(before(line, " ... "), "test ")) {
            // What a test printed without a line end comes first. Only a doc test's name has spaces.
            const auto start = without_mode(before(line, " ... "));
            take_test(run_.is_doc ? after(start, "test ") : start.substr(start.rfind(' ') + 1), after(line, " ... "));
        }
    }

    void take_test(std::string_view name, std::string_view verdict) {
        // Such lines come from tools like trybuild, inside one test.
        if ((!run_.is_doc && mentions(name, "/")) || run_.tests.size() > report_limits::tests) return;
        auto& test = run_.tests.emplace_back(Listed{std::string(name)});
        if (verdict == "ok") test.outcome = TestOutcome::passed;
        if (verdict == "FAILED") test.outcome = TestOutcome::failed;
        if (before(verdict, ",") == "ignored") test.outcome = TestOutcome::skipped;
    }

    void end_run(bool is_whole, bool has_failed = true) {
        const auto run = std::exchange(run_, {});
        depth_ = 0;
        is_in_failures_ = false;
        if (!is_whole) tally_.cut_short();
        for (const auto& test : run.tests) {
            auto outcome = test.outcome.value_or(is_whole ? TestOutcome::passed : TestOutcome::failed);
            if (has_failed && run.failures.contains(test.name)) outcome = TestOutcome::failed;
            if (!run.is_doc) {
                add(run.suite, test.name, outcome);
                continue;
            }
            // "src/lib.rs - add (line 5)"
            const auto item = trim(before(after(test.name, " - "), "(line "));
            add(fmt::format("{} ({}, doc)", before(test.name, " - "), run.suite), item.empty() ? "(top)" : item,
                outcome);
        }
    }

    void add(std::string_view suite, std::string_view name, TestOutcome outcome) {
        tally_.add_runner("cargo");
        tally_.add(suite, name, outcome);
    }

    Tally& tally_;
    std::string next_suite_ = "cargo";
    bool next_is_doc_ = false;
    Run run_;
    std::size_t depth_ = 0;  // above 1 in the output of a program that a test started
    bool is_in_failures_ = false;
    std::set<std::string> uncompiled_;
};

}  // namespace

void read_cargo(std::string_view text, Source source, Tally& tally) {
    auto read = tally.blank();
    CargoReader reader(read);
    for_each_line(text, [&](std::string_view line) { reader.take(line); });
    reader.finish();
    // Cargo that stopped before any test, for want of a dependency say, has made no report.
    if (source == Source::file && (mentions(text, "test result: ") || read.report().is_cut_short))
        read.add_runner("cargo");
    if (!read.report().runners.empty()) tally.add_all(read.report());
}

}  // namespace berm::results
