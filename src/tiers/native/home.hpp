#pragma once

#include "tiers/native/root.hpp"

namespace berm::native {

Result<> fill_home(const Plan& plan, const State& state);
Result<> move_out_of_home(const State& state, const Path& path, const Path& destination);

}  // namespace berm::native
