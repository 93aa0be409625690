#pragma once

// Shows the caches that are not at a fixed place in the home: those that the user moved, and the project's own parts of
// those that all projects share.

#include "task/tools/toolbox.hpp"

namespace berm::tools {

void add_caches(Toolbox& box);

}  // namespace berm::tools
