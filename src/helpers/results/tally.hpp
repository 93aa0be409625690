#pragma once

// The test report that the parsers add to. A tally keeps the limits, and makes every name stable and inert.

#include "base/path.hpp"
#include "protocol/test_report.hpp"

namespace berm::results {

class Tally {
public:
    explicit Tally(Path project) : project_(std::move(project)) {}

    void add_runner(std::string_view name);
    void add(std::string_view suite, std::string_view name, TestOutcome outcome);
    // Changes the outcome of the latest test of this name, or adds the test.
    void amend(std::string_view suite, std::string_view name, TestOutcome outcome);
    void cut_short() { report_.is_cut_short = true; }
    // The first problem stands.
    void complain(std::string_view problem);
    void add_all(const TestReport& other);

    [[nodiscard]] const TestReport& report() const { return report_; }
    // A tally of the same project, for results that may not be kept.
    [[nodiscard]] Tally blank() const { return Tally(project_); }

private:
    [[nodiscard]] std::string stable(std::string_view name) const;
    void store(TestResult result);

    Path project_;
    TestReport report_;
    std::size_t name_bytes_ = 0;
};

}  // namespace berm::results
