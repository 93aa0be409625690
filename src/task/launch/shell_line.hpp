#pragma once

#include "base/path.hpp"
#include "base/text.hpp"

// Rough readings of a shell command that the user wrote.
namespace berm {

Strings words_of_command(std::string command);
// The files that it runs, by their path or through an interpreter, relative to where it starts.
std::vector<Path> scripts_of_command(std::string command);

}  // namespace berm
