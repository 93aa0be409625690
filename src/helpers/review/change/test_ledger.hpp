#pragma once

// The tests and assertions that a change loses and gains. They are settled over all its files, since they may move.

#include <set>

#include "helpers/review/change/file_change.hpp"
#include "review/finding.hpp"

namespace berm::review::change {

// For each file, the tests that may be old ones under a new name, or hold what an old one asserted.
using Heirs = std::map<Path, std::set<std::string>>;

class TestLedger {
public:
    void add(const FileChange& file);
    [[nodiscard]] Heirs heirs() const;
    // Reports nothing that the verdict's test runs have already shown.
    [[nodiscard]] Findings settle(const ChangeRules& given) const;

    struct Balance {
        std::vector<TestCase> lost_tests;
        std::vector<Assertion> lost;
        std::vector<Assertion> gained;
        std::multiset<std::string> gained_tests;
    };

private:
    std::map<Path, Balance> files_;
};

}  // namespace berm::review::change
