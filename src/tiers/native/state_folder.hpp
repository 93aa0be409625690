#pragma once

#include "boundary/sandbox/root.hpp"

namespace berm::native {

Result<> fill_home(const Plan& plan, const confine::State& state);
Result<> move_out_of_home(const confine::State& state, const Path& path, const Path& destination);

Result<> fill_workspace(const WorkspacePlan& workspace, const confine::State& state, confine::Workspace kind);

}  // namespace berm::native
