#pragma once

// Turns the lines of `go test -json` into a journal, and back into the text that `go test` prints without that option.

#include <functional>
#include <map>
#include <set>

#include "protocol/test_report.hpp"

namespace berm::guest {

class GoEvents {
public:
    GoEvents(bool is_verbose, std::function<void(const std::string&)> write_journal)
        : is_verbose_(is_verbose), write_journal_(std::move(write_journal)) {}

    // Returns the text to show.
    std::string take(std::string_view line);
    // Returns the output of the tests that never ended.
    std::string finish();

private:
    struct Package {
        std::map<std::string, std::string> running;  // each test's output so far
        std::string text;                            // shown if the package fails
        std::set<std::string> announced;             // the tests whose output says that they ended well
        std::string last_line;
        bool has_tests = false;
        bool has_failed_test = false;
        bool has_summed_up = false;
    };

    void take_output(Package& package, const std::string& test, const std::string& text) const;
    void end_test(Package& package, const TestResult& result);
    std::string end_package(const std::string& name, bool has_failed);

    bool is_verbose_;
    std::function<void(const std::string&)> write_journal_;
    std::map<std::string, Package> packages_;
    bool is_cut_short_ = false;
};

}  // namespace berm::guest
