#include "helpers/results/tally.hpp"

#include "base/units.hpp"
#include "helpers/results/names.hpp"
#include "protocol/report_limits.hpp"

namespace berm::results {

void Tally::add_runner(std::string_view name) {
    if (!contains(report_.runners, name)) report_.runners.emplace_back(name);
}

std::string Tally::stable(std::string_view name) const {
    return bounded(without_what_varies(name, project_));
}

void Tally::add(std::string_view suite, std::string_view name, TestOutcome outcome) {
    if (!report_.problem.empty()) return;
    if (outcome == TestOutcome::unloadable) return store({stable(suite), "", outcome});
    auto shown = stable(name);
    store({stable(suite), shown.empty() ? "(unnamed)" : std::move(shown), outcome});
}

void Tally::amend(std::string_view suite, std::string_view name, TestOutcome outcome) {
    // A runner amends a test soon after its end, and a longer search would let a journal take quadratic time.
    constexpr std::size_t farthest_back = 1000;
    const auto wanted_suite = stable(suite);
    const auto wanted_name = stable(name);
    auto& tests = report_.tests;
    for (auto at = tests.size(); at > 0 && tests.size() - at < farthest_back; --at) {
        auto& test = tests[at - 1];
        if (test.name != wanted_name || test.suite != wanted_suite || test.name.empty()) continue;
        if (outcome != TestOutcome::unloadable) test.outcome = outcome;
        return;
    }
    add(suite, name, outcome);
}

void Tally::store(TestResult result) {
    name_bytes_ += result.suite.size() + result.name.size();
    if (report_.tests.size() == report_limits::tests)
        return complain(fmt::format("there are more than {} tests", report_limits::tests));
    if (name_bytes_ > report_limits::all_name_bytes)
        return complain(fmt::format("the tests' names are over {} in all", Bytes{report_limits::all_name_bytes}));
    report_.tests.push_back(std::move(result));
}

void Tally::complain(std::string_view problem) {
    if (report_.problem.empty()) report_.problem = bounded(problem);
}

void Tally::add_all(const TestReport& other) {
    for (const auto& runner : other.runners) add_runner(runner);
    for (const auto& test : other.tests) store(test);
    if (other.is_cut_short) cut_short();
    complain(other.problem);
}

}  // namespace berm::results
