#pragma once

// Takes the changed files one at a time, so that only one is in memory, and gives every finding but the secrets.

#include "helpers/review/change/rule_ledger.hpp"

namespace berm::review::change {

class Examiner {
public:
    explicit Examiner(ChangeRules given = {}) : given_(std::move(given)) {}
    void examine(const FileChange& file);
    [[nodiscard]] Findings finish() const;

private:
    ChangeRules given_;
    Findings findings_;
    RuleLedger rules_;
    TestLedger tests_;
    std::size_t outlined_ = 0;
};

// Sorts the findings and masks their secrets. Past a few of one kind and severity, one finding stands for the rest.
Findings fit_to_show(Findings findings);

}  // namespace berm::review::change
