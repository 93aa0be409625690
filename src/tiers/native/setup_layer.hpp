#pragma once

#include "tiers/native/root.hpp"

namespace berm::native {

// `project` is the folder of `state` that has the project's files.
Result<> move_into_layer(const Plan& plan, const State& state, const Path& project, const SetupLayer& layer);

}  // namespace berm::native
