#pragma once

#include <map>

#include "base/result.hpp"
#include "base/text.hpp"

namespace berm::agents {

using Blanks = std::map<std::string, std::string, std::less<>>;

// Fills in ${name}; ${json:name}, as a JSON string; and ${escaped:name}, as that without its quotes. A value is never
// looked at again.
Result<std::string> fill_in(std::string_view text, const Blanks& blanks);

}  // namespace berm::agents
