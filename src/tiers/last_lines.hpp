#pragma once

#include <string>

namespace berm {

// One line, of the last few that tell anything.
std::string last_lines(std::string_view output);

}  // namespace berm
