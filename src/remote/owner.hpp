#pragma once

// Whose tasks this process looks after.

#include "base/path.hpp"

namespace berm::remote {

// The `root` of the laptop whose command this is, even in a fork. Empty for none.
Path root_of_caller();
// The name of the laptop whose command this is, or in whose copy of a project this process works. Empty for none.
// Unlike `laptop()`, it also holds in a supervisor, and after a restart.
std::string owning_laptop(const Path& data);

}  // namespace berm::remote
