#pragma once

// Works out what the gateway counts for a task: its caps, the prices, and the hosts that serve a model.

#include "boundary/plan.hpp"
#include "settings/settings.hpp"

namespace berm {

struct MeteringWish {
    const Host& host;
    const Settings& settings;
    bool is_loop = false;
    // The task has an agent, or a cap was typed for it. A cap in the user's file is for every task, with a model or
    // not.
    bool expects_model = false;
    bool has_agent = false;  // which asks for the local model by berm's name for it
};

// For a plan that has its keys. A cap that some route to a model would dodge is an error. Returns the notices.
Result<Strings> plan_metering(Plan& plan, const MeteringWish& wish);

}  // namespace berm
