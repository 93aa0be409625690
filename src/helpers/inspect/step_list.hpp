#pragma once

// Reads a loop's file of steps: a plan in Markdown, or one prompt a line.

#include "base/result.hpp"
#include "protocol/documents.hpp"

namespace berm {

Result<StepList> parse_steps(std::string_view text, std::string_view file_name);

}  // namespace berm
