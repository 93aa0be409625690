#pragma once

// One round of a loop: its prompt, its sandbox, and any waits for the model in between.

#include "protocol/usage.hpp"
#include "verdict/loop/driver.hpp"

namespace berm {

constexpr std::string_view agent_lost_model = "the agent lost its model";

struct RoundEnd {
    int status = 0;
    Trouble trouble;  // what stood in the way of the model at the end
    std::uint64_t tokens = 0;
    std::string last_words;
};

// Runs the loop's present step once, from the `tip` that refresh_branch has just given. `tell` says a line and logs it.
// A refusal means that a cap allows no round.
Result<RoundEnd> run_round(const TaskContext& context, const ObjectId& tip, const Looping& looping,
                           const std::function<void(const std::string&)>& tell);

}  // namespace berm
