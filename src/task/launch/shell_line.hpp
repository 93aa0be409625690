#pragma once

// Rough readings of a shell command that the user wrote.

#include "base/path.hpp"
#include "base/text.hpp"

namespace berm {

Strings words_of_command(std::string command);
// The files that the command runs, by their path or through an interpreter, relative to where it starts.
std::vector<Path> scripts_of_command(std::string command);

}  // namespace berm
