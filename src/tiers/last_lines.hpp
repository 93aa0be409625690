#pragma once

// Joins the last few telling lines of a program's output into one line for an error.

#include <string>

namespace berm {

std::string last_lines(std::string_view output);

}  // namespace berm
