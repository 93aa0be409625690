#pragma once

// Applies the rules of presets/review.toml. Each is matched against the whole of a file before and after, and only the
// difference counts: so a line that moved is not new, and one that came out of a comment is.

#include "helpers/review/change/patterns.hpp"
#include "helpers/review/change/test_ledger.hpp"

namespace berm::review::change {

class RuleLedger {
public:
    void add(const FileChange& file);
    // Heirs do not count as new tests.
    [[nodiscard]] Findings settle(const Heirs& heirs, bool verdict_asks) const;

    struct Hit {
        std::string identity;
        std::string subject;
        std::uint32_t line = 0;
        std::optional<std::string> new_test;  // the new test around the hit; empty for a file of new tests only
    };
    struct Balance {
        Path path;
        std::vector<Hit> counting;  // the hits that the rule reports
        std::vector<Hit> opposite;  // the hits that can cancel those
    };

private:
    std::map<const Rule*, std::vector<Balance>> balances_;
    Findings certain_;
    std::size_t hits_kept_ = 0;
};

}  // namespace berm::review::change
