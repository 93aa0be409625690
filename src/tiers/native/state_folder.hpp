#pragma once

// Fills a sandbox's state folder before the start, and moves files out of it after the end.

#include "boundary/sandbox/root.hpp"

namespace berm::native {

Result<> fill_workspace(const WorkspacePlan& workspace, const confine::State& state, confine::Workspace kind);
Result<> fill_home(const Plan& plan, const confine::State& state);
Result<> move_out_of_home(const confine::State& state, const Path& path, const Path& destination);
// `project` is the folder of `state` that has the project's files.
Result<> move_into_layer(const Plan& plan, const confine::State& state, const Path& project,
                         const confine::SetupLayer& layer);

}  // namespace berm::native
