#pragma once

// Works out a sandbox's plan from the settings and its purpose, all but its layers. It starts no sandbox.

#include "agents/fitting.hpp"
#include "task/launch/start.hpp"

namespace berm {

struct Draft {
    Plan plan;
    agents::Fitted agent;
    Strings notices;
};

Result<Draft> draft_plan(const TaskContext& context, const Start& start, const Tier& tier,
                         const std::optional<Image>& image);

}  // namespace berm
