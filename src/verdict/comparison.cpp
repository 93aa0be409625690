#include "verdict/comparison.hpp"

namespace berm {
namespace {

bool is_known(const TestId& test, const Strings& patterns) {
    return std::ranges::any_of(patterns, [&](const std::string& pattern) { return test.is_named_by(pattern); });
}

bool has_not_run(Fate fate) {
    return fate == Fate::absent || fate == Fate::skipped;
}

class Comparer {
public:
    Comparer(const Tallies& tallies, const Strings& known_failing)
        : tallies_(tallies), known_failing_(known_failing), since_start_(tallies.baseline, tallies.own) {}

    Comparison run() {
        for (const auto& [test, fate] : tallies_.own.tests()) sort_own(test, fate);
        for (const auto& [test, fate] : tallies_.baseline.tests()) {
            const auto now = since_start_.later_fate_of(test);
            if (has_run(fate) && has_not_run(now)) note_missing(test);
            // The tests of a file that loads at last count as added.
            if (fate == Fate::unloadable && now == Fate::absent && !evidence_.added.empty())
                evidence_.fixed.add(test.str());
        }
        if (tallies_.old_tests != nullptr) sort_old_tests(*tallies_.old_tests);
        if (tallies_.old_code != nullptr) sort_proofs(*tallies_.old_code);
        for (const auto& test : flaky_) evidence_.flaky.add(test.str());
        for (const auto& test : missing_) evidence_.missing.add(test.str());
        for (const auto& test : changed_) evidence_.changed.add(test.str());
        return {evidence_, failing_, {missing_.begin(), missing_.end()}, may_be_chance_};
    }

private:
    void sort_own(const TestId& test, Fate fate) {
        const auto before = since_start_.earlier_fate_of(test);
        if (before == Fate::absent && fate != Fate::unloadable) evidence_.added.add(test.str());
        if (fate == Fate::skipped) {
            ++evidence_.skipped;
            return;
        }
        if (fate == Fate::flaky || before == Fate::flaky) flaky_.insert(test);
        // One lucky pass does not mend a test that always failed.
        if (fate == Fate::passed || (fate == Fate::flaky && !is_failure(before))) {
            ++evidence_.passed;
            if (is_failure(before)) evidence_.fixed.add(test.str());
            return;
        }
        ++evidence_.failed;
        if (is_known(test, known_failing_)) return evidence_.known_failing.add(test.str());
        may_be_chance_ = may_be_chance_ || (fate == Fate::failed && !is_failure(before));
        if (is_failure(before) || before == Fate::flaky) {
            evidence_.still_failing.add(test.str());
        } else {
            evidence_.broken.add(test.str());
            failing_.add(test.str());
        }
    }

    void note_missing(const TestId& test) {
        if (is_known(test, known_failing_)) return;
        missing_.insert(test);
        changed_.insert(test);
    }

    void sort_old_tests(const Tally& old_tests) {
        const Pairing to_own(old_tests, tallies_.own);
        const Pairing from_start(tallies_.baseline, old_tests);
        for (const auto& [test, fate] : old_tests.tests()) {
            const auto before = from_start.earlier_fate_of(test);
            const auto own = to_own.later_fate_of(test);
            if (is_known(test, known_failing_)) continue;
            if (fate == Fate::flaky || (is_failure(fate) && before == Fate::flaky)) {
                flaky_.insert(test);
            } else if (is_failure(fate) && !is_failure(own)) {
                changed_.insert(test);
                if (!is_failure(before)) evidence_.broken.add(test.str());
            }
            // The start may have been too broken to show that it has this test.
            if (before == Fate::absent && has_run(fate) && has_not_run(own)) note_missing(test);
        }
        for (const auto& [test, fate] : tallies_.baseline.tests()) {
            if (has_run(fate) && has_not_run(from_start.later_fate_of(test)) && !is_known(test, known_failing_))
                changed_.insert(test);
        }
    }

    void sort_proofs(const Tally& old_code) {
        const Pairing to_own(old_code, tallies_.own);
        for (const auto& [test, fate] : tallies_.own.tests()) {
            const auto before = since_start_.earlier_fate_of(test);
            const auto without_change = to_own.earlier_fate_of(test);
            if (fate != Fate::passed || is_failure(before) || before == Fate::flaky) continue;
            if (without_change == Fate::failed) evidence_.proved.add(test.str());
            if (without_change == Fate::flaky) flaky_.insert(test);
            if (without_change == Fate::absent && before == Fate::absent && !tallies_.old_code_ran_whole)
                evidence_.unloadable.add(test.str());
        }
    }

    const Tallies& tallies_;
    const Strings& known_failing_;
    Pairing since_start_;
    Evidence evidence_;
    TestList failing_;
    bool may_be_chance_ = false;
    std::set<TestId> flaky_;
    std::set<TestId> missing_;
    std::set<TestId> changed_;
};

}  // namespace

Comparison compare_tests(const Tallies& tallies, const Strings& known_failing) {
    return Comparer(tallies, known_failing).run();
}

HeldOutEvidence compare_held_out(const HeldOutTallies& start, const HeldOutTallies& result,
                                 const Strings& known_failing) {
    HeldOutEvidence evidence;
    const Pairing in_result(result.without, result.with);
    const Pairing in_start(start.without, start.with);
    const Pairing since_start(start.with, result.with);
    for (const auto& [test, fate] : result.with.tests()) {
        const auto without = in_result.earlier_fate_of(test);
        if (is_failure(fate) && !is_failure(without) && !is_known(test, known_failing)) evidence.failed.add(test.str());
        if (!is_failure(fate) && has_run(fate) && without == Fate::absent) ++evidence.passed;
        if (fate == Fate::passed && without == Fate::absent && since_start.earlier_fate_of(test) == Fate::failed)
            evidence.proves_change = true;
    }
    for (const auto& [test, fate] : start.with.tests()) {
        const bool is_held_out = in_start.earlier_fate_of(test) == Fate::absent;
        if (is_held_out && has_run(fate) && has_not_run(since_start.later_fate_of(test)) &&
            !is_known(test, known_failing))
            evidence.failed.add(test.str());
    }
    return evidence;
}

}  // namespace berm
