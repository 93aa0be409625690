#pragma once

// Gives a task's own repository the hooks that git runs in the user's checkout. The host only copies them.

#include "layers/workspace.hpp"
#include "task/tools/named_paths.hpp"

namespace berm::tools {

using agents::Hooks;

// For a mirror on a rig, these are the ones that the laptop has lent.
Hooks find_hooks(const Repository& repository);

// Adds a layer with those of the files that the workspace lacks, less their secrets.
Result<> add_hooks(const Hooks& hooks, const Repository& repository, LayerStore& layers, Workspace& workspace);

}  // namespace berm::tools
