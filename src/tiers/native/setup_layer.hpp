#pragma once

#include "boundary/sandbox/root.hpp"

namespace berm::native {

// `project` is the folder of `state` that has the project's files.
Result<> move_into_layer(const Plan& plan, const confine::State& state, const Path& project,
                         const confine::SetupLayer& layer);

}  // namespace berm::native
