#pragma once

#include "helpers/review/change/rule_ledger.hpp"
#include "helpers/review/change/test_ledger.hpp"
#include "protocol/findings.hpp"

namespace berm::review::change {

// Takes the changed files one at a time, so that only one is in memory, and gives every finding but the secrets.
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

// In order, with no secret in any message. Past a few of one kind and severity, one finding stands for the rest.
Findings fit_to_show(Findings findings);

}  // namespace berm::review::change
