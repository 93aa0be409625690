#pragma once

#include "review/change/file_change.hpp"
#include "review/change/patterns.hpp"

namespace berm::review::change {

// Applies the preset's rules. Each is matched against the whole of a file before and after, and only the difference
// counts: so a line that moved is not new, and one that came out of a comment is.
class RuleLedger {
public:
    void add(const FileChange& file);
    // Where the change loses a test or an assertion, no test counts as new.
    [[nodiscard]] Findings settle(bool new_tests_are_new) const;

    struct Hit {
        std::string identity;
        std::string subject;
        std::uint32_t line = 0;
        bool is_in_new_test = false;
    };
    struct Balance {
        Path path;
        std::vector<Hit> counting;  // what the rule is about
        std::vector<Hit> opposite;  // what makes up for that
    };

private:
    std::map<const Rule*, std::vector<Balance>> balances_;
    Findings certain_;
    std::size_t hits_kept_ = 0;
};

}  // namespace berm::review::change
