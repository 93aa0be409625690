#pragma once

// A loop's wait for its model, between two sandboxes.

#include "protocol/usage.hpp"
#include "task/store/task.hpp"

namespace berm {

// Decides how long each wait in a row is.
class BackOff {
public:
    // Nothing once more waiting is unlikely to help. `spent` tells whether the model has answered since the last wait.
    std::optional<Timestamp> time_to_go_on(const Trouble& trouble, const Usage& spent, Timestamp now);

private:
    int tries_ = 0;
    int server_errors_ = 0;
    std::int64_t counted_tokens_ = -1;
    Timestamp began_;
};

// Answers `berm stop` and `berm attach` meanwhile, as a supervisor would. False if the user stopped the loop.
Result<bool> pause_loop(const Task& task, Timestamp until, const std::string& reason);

}  // namespace berm
