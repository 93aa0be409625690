#pragma once

// Passes on the variables that direnv has already set in the user's shell. berm never runs direnv or an .envrc.

#include "boundary/view/globs.hpp"
#include "task/tools/toolbox.hpp"

namespace berm::tools {

// Whether the shell has loaded an .envrc of the project, or of a folder above it.
bool is_direnv_loaded(const Path& project);

void add_direnv_variables(Toolbox& box, const Globs& hidden);

}  // namespace berm::tools
