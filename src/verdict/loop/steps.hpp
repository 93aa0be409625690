#pragma once

// Reads a loop's file of steps: one prompt a line, with or without a list's marker.

#include "base/result.hpp"
#include "base/text.hpp"

namespace berm {

// An indented line goes on with the one before, and lines that start with '#' are passed over.
Result<Strings> parse_steps(std::string_view text, std::string_view file_name);

}  // namespace berm
