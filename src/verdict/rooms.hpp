#pragma once

// Runs the clean rooms of one verification. No tree is run twice, except to tell a flaky test.

#include "task/result/gates.hpp"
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

class Rooms {
public:
    // `start` is the user's state that every room's commit builds on.
    Rooms(const TaskContext& context, const Gates& gates, ObjectId start);

    // `purpose`, unless it is empty, is said to the user if the room has to be run.
    Result<const SuiteRuns*> run(const Room& room, std::string_view purpose, const LineHandler& on_line = {});
    // Runs a room that has been run once more, unless it has had its repeats or the budget is spent. True if it did.
    Result<bool> repeat(const Room& room);

    enum class Recall : std::uint8_t { any, if_green, never };
    // Like `run`, but from the cache where that has it. Failures are repeated before they are cached.
    Result<const SuiteRuns*> baseline(const Room& room, Recall recall, std::string_view purpose,
                                      const LineHandler& on_line = {});
    // Caches a room that has been run, since a green result is the start of the next task.
    Result<> keep_as_baseline(const Room& room);

    [[nodiscard]] bool is_out_of_time() const { return context_.deadline && Clock::now() >= *context_.deadline; }

private:
    Result<std::string> key_of(const Room& room);
    // The cache of baselines, with which a start is run once for all its results and tasks.
    [[nodiscard]] std::string slot_of(const std::string& key) const;
    [[nodiscard]] std::optional<SuiteRuns> recall_runs(const std::string& key) const;  // nothing if it is unreadable
    Result<> keep_runs(const std::string& key, const SuiteRuns& runs);

    const TaskContext& context_;
    const Gates& gates_;
    ObjectId start_;
    LayerStore layers_;
    std::string shaping_;  // a digest of all else that shapes a run
    Duration repeat_budget_;
    std::map<ObjectId, ObjectId> trees_;
    std::map<std::string, SuiteRuns> runs_;
    std::map<std::string, SuiteRuns> recalled_;
};

}  // namespace berm
