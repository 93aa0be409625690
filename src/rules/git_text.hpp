#pragma once

#include "base/path.hpp"

// The forms in which git reads and writes paths.
namespace berm {

// Input for -z options.
std::string nul_terminated(const std::vector<Path>& paths);
// In double quotes, as git's configuration and path lists take them.
std::string git_quoted(std::string_view text);
// What follows so many words in a line of git's output.
std::string_view after_fields(std::string_view line, int count);

}  // namespace berm
