#pragma once

// Gives version managers what they need to pick inside the versions that they pick on the host.

#include "task/tools/toolbox.hpp"

namespace berm::tools {

// Their installs, their variables, and the files above the project that choose a version.
void add_version_managers(Toolbox& box);

bool uses_mise(const Plan& plan);
// Lets mise read the project's settings, and those that were brought.
void trust_for_mise(Toolbox& box);

}  // namespace berm::tools
