#pragma once

// What berm-review is told of a task, and the findings that it gives back.

#include "base/path.hpp"
#include "base/text.hpp"

namespace berm::review {

// From the most serious down.
enum class Severity : std::uint8_t { block, ask, note };

// Something that a user should know before taking a change, or running a repository.
struct Finding {
    std::string kind;
    Severity severity{};
    Path path;  // empty where it is about no one file
    std::string message;
    std::uint32_t line = 0;

    [[nodiscard]] bool holds_back() const { return severity != Severity::note; }
    // "src/a.py:12", or less where there is less.
    [[nodiscard]] std::string place() const { return line == 0 ? path.str() : fmt::format("{}:{}", path, line); }
};
using Findings = std::vector<Finding>;

// What the review of a change is told of its task.
struct ChangeRules {
    bool tests_are_frozen = false;
    // The verdict already asks the user about the start's tests.
    bool asks_of_changed_tests = false;
    // The full names of the tests that the verdict asks about, and of those that fail without the change. A run says
    // more of these tests than a guess from their text.
    Strings judged_tests;
    // The test files that also ran on the result as the start has them, so that no edit to them hides a failure.
    Strings rerun_files;
};

struct Scan {
    Findings findings;  // the risky first
    std::uint64_t files = 0;
};

struct VerdictView {
    std::string word = "unverified";  // or "passed" or "failed"
    std::string explanation;
    std::string output;  // of the verify command; only its end is shown
    Strings evidence;    // what the tests show of the change
};

// A line of a task's log.
struct Event {
    std::string time;
    std::string kind;
    std::string subject;
    std::string decision;
};

// What became of one round of a loop.
struct RoundReport {
    std::uint64_t number = 0;
    std::uint64_t step = 0;
    bool is_green = false;
    std::uint64_t passed = 0;  // tests
    std::uint64_t failed = 0;
    std::uint64_t tokens = 0;
    std::string changed;  // some of the files
    std::string outcome;
    std::string last_words;  // the agent's
};

struct StepReport {
    std::uint64_t number = 0;
    std::string title;
    std::string state;  // "done", "stuck", "unfinished" or "not begun"
    std::string stuck;  // why
    std::uint64_t rounds = 0;
    std::uint64_t tokens = 0;
    std::string outcome;  // of its last round, as are the next
    std::string last_words;
    std::string changes;  // "2 files changed, +10 -3"
    std::string patch;    // its start, and only for a page
};

// What a loop has done.
struct LoopReport {
    std::string progress;  // "2 of 4 steps done, in 7 rounds"
    bool is_finished = false;
    std::string stop_reason;
    std::vector<StepReport> steps;
    std::vector<RoundReport> rounds;  // the latest, without their texts
};

// What a review page shows beside the log and the diff.
struct PageFacts {
    struct Fact {
        std::string label;
        std::string value;
    };
    struct Step {
        std::string command;
        std::string purpose;
    };

    std::string task;
    std::string command;
    std::vector<Fact> facts;
    VerdictView verdict;
    Findings findings;
    std::vector<Step> next;
    std::string spending;
    std::optional<LoopReport> loop;
    std::vector<Strings> attempts;  // a table, whose first row has the headings
};

// Every page begins with this text, so that it can run and load nothing, whatever the helper makes of the rest.
constexpr std::string_view start_of_page = R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-)";

}  // namespace berm::review
