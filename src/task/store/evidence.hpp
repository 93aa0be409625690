#pragma once

// What a verdict rests on: what became of each test, beside the start.

#include "base/text.hpp"

namespace berm {

// Tests by their full names. A record keeps only the first of a long list.
struct TestList {
    static constexpr std::size_t most_named = 1000;
    std::size_t count = 0;
    Strings names;

    [[nodiscard]] bool empty() const { return count == 0; }
    void add(std::string name) {
        if (++count <= most_named) names.push_back(std::move(name));
    }
};

struct Evidence {
    Strings runners;
    // Of the result's own tests.
    std::size_t passed = 0;
    std::size_t failed = 0;
    std::size_t skipped = 0;

    TestList fixed;          // failed at the start, and pass now
    TestList broken;         // fail now, as the result or as the start has them, and did not fail at the start
    TestList missing;        // ran at the start, and are now absent or skipped
    TestList still_failing;  // failed at the start too
    TestList known_failing;  // fail, and need not pass
    TestList flaky;          // both passed and failed on the same files
    TestList added;          // the start did not have them
    TestList proved;         // pass now, and fail on the start's code
    TestList unloadable;     // pass now, and cannot be loaded or compiled on the start's code
    TestList changed;        // the start's tests that the result does not pass, though it passes its own

    [[nodiscard]] std::size_t ran() const { return passed + failed; }
};

// For the user alone. A prompt, the log and a finding get only the counts.
struct HeldOutEvidence {
    std::size_t passed = 0;
    TestList failed;  // or did not run
    std::string output;
    bool proves_change = false;  // one of them fails on the start; not stored
};

// Why a verdict is not `passed`. Each is also a kind of finding.
enum class Fault : std::uint8_t { unverified, changed_test, already_failing };
std::string_view name_of(Fault fault);

struct Objection {
    Fault fault{};
    std::string reason;
};
bool has(const std::vector<Objection>& objections, Fault fault);

// "2 tests VERB: a, b", where `one` and `many` are the two forms of the verb's phrase.
std::string describe(const TestList& tests, std::string_view one, std::string_view many);
// "12 tests passed, 1 failed, 2 were skipped".
std::string describe_counts(const Evidence& evidence);
// One line for each list that shows what the change did, with the proof first.
Strings describe_change(const Evidence& evidence);

}  // namespace berm
