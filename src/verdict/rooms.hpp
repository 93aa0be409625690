#pragma once

#include "verdict/baselines.hpp"

namespace berm {

// Runs the clean rooms of one verification. No tree is run twice, except to tell a flaky test.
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

    const TaskContext& context_;
    const Gates& gates_;
    ObjectId start_;
    Baselines baselines_;
    Duration repeat_budget_;
    std::map<ObjectId, ObjectId> trees_;
    std::map<std::string, SuiteRuns> runs_;
    std::map<std::string, SuiteRuns> recalled_;
};

}  // namespace berm
