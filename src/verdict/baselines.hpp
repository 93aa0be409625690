#pragma once

#include "task/result/gates.hpp"
#include "verdict/suite_runs.hpp"

namespace berm {

// A cache of what the verify command does on a tree, so that a start is run once for all its results and tasks.
class Baselines {
public:
    Baselines(const TaskContext& context, const Gates& gates);

    // Nothing where there is none, or it cannot be read.
    [[nodiscard]] std::optional<SuiteRuns> recall(const std::string& room_key) const;
    Result<> keep(const std::string& room_key, const SuiteRuns& runs);

private:
    [[nodiscard]] std::string slot_of(const std::string& room_key) const;

    LayerStore layers_;
    std::string settings_;  // a digest of all else that shapes a run
};

}  // namespace berm
