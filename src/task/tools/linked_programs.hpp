#pragma once

// Follows the links and the `#!` lines in the folders on PATH to the programs that they need.

#include "task/tools/toolbox.hpp"

namespace berm::tools {

void add_linked_programs(Toolbox& box);

// Shows a program with each link on the way to it, its installation and its interpreter.
void add_program(Toolbox& box, const Path& program);

bool is_program(const Path& real);

}  // namespace berm::tools
