#pragma once

#include "verdict/clean_room.hpp"
#include "verdict/tally.hpp"

namespace berm {

// One or more runs of the verify command on the same files.
class SuiteRuns {
public:
    explicit SuiteRuns(SuiteRun first, Timestamp began = time_now()) : began_(began) { add(std::move(first)); }

    void add(SuiteRun run) {
        tally_.add(run.report);
        runs_.push_back(std::move(run));
    }

    // The first run that exited 0, or else the first.
    [[nodiscard]] const SuiteRun& best() const {
        const auto passed = std::ranges::find(runs_, 0, &SuiteRun::status);
        return passed != runs_.end() ? *passed : runs_.front();
    }
    [[nodiscard]] const std::vector<SuiteRun>& all() const { return runs_; }
    [[nodiscard]] const Tally& tally() const { return tally_; }
    [[nodiscard]] Timestamp began() const { return began_; }
    [[nodiscard]] bool is_green() const { return best().status == 0 && !tally_.has_failures(); }

private:
    std::vector<SuiteRun> runs_;
    Tally tally_;
    Timestamp began_;
};

}  // namespace berm
