#pragma once

// Fits a sandbox with the user's own tools, beyond the folders on PATH that every plan has.

#include "task/launch/draft.hpp"

namespace berm::tools {

// Adds version managers, linked programs, caches, direnv's variables and trusted paths. Returns what was left out.
Result<Strings> fit_plan(Plan& plan, const Project& project, const Settings& settings, Purpose purpose);

// For a task's own sandbox: adds the git hooks, and the notices of the draft and of paths outside the project.
Result<> fit_workspace(const TaskContext& context, const Start& start, const Draft& draft, LayerStore& layers,
                       Workspace& workspace);

// Text that changes when setup would run other versions of the tools, or see other paths.
Strings stamps_for_setup(const Project& project, const Path& top);

}  // namespace berm::tools
