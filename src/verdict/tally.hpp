#pragma once

// What became of each test over one or more runs on the same files, and which test of one tree is which of another.

#include <map>

#include "protocol/test_report.hpp"

namespace berm {

struct TestId {
    std::string suite;
    std::string name;
    std::size_t twin = 0;  // how many tests before it have the same suite and name

    // "SUITE::NAME".
    [[nodiscard]] std::string str() const;
    // The last part of the name, without parameters: what the source calls the test.
    [[nodiscard]] std::string_view short_name() const;
    // Whether a user's pattern names it: by its full name, by any tail of that, or with '*' for any text.
    [[nodiscard]] bool is_named_by(std::string_view pattern) const;
    auto operator<=>(const TestId&) const = default;
};

enum class Fate : std::uint8_t { absent, skipped, passed, flaky, failed, unloadable };

constexpr bool is_failure(Fate fate) {
    return fate == Fate::failed || fate == Fate::unloadable;
}
constexpr bool has_run(Fate fate) {
    return fate == Fate::passed || fate == Fate::flaky || fate == Fate::failed;
}

class Tally {
public:
    void add(const TestReport& report);

    [[nodiscard]] const std::map<TestId, Fate>& tests() const { return tests_; }
    [[nodiscard]] Fate fate_of(const TestId& test) const;
    [[nodiscard]] bool has(Fate fate) const;
    [[nodiscard]] bool has_failures() const { return has(Fate::failed) || has(Fate::unloadable); }
    [[nodiscard]] bool ran_any() const { return has(Fate::passed) || has(Fate::flaky) || has(Fate::failed); }

private:
    std::map<TestId, Fate> tests_;
};

// Pairs the tests of an earlier tree with those of a later one. A test keeps its partner if it moves to another file or
// class, or if only its parameters differ. No test has two partners.
class Pairing {
public:
    Pairing(const Tally& earlier, const Tally& later);

    // What became of a test's partner, or `absent`.
    [[nodiscard]] Fate later_fate_of(const TestId& earlier) const;
    [[nodiscard]] Fate earlier_fate_of(const TestId& later) const;

private:
    const Tally& earlier_;
    const Tally& later_;
    // Only the pairs whose names differ.
    std::map<TestId, Fate> moved_to_;
    std::map<TestId, Fate> moved_from_;
};

}  // namespace berm
