#pragma once

// Fills in the ${name} blanks of an agent's preset.

#include <map>

#include "base/result.hpp"
#include "base/text.hpp"

namespace berm::agents {

using Blanks = std::map<std::string, std::string, std::less<>>;

// ${json:name} gives a JSON string, and ${escaped:name} that string without its quotes. Values are not expanded again.
Result<std::string> fill_in(std::string_view text, const Blanks& blanks);

}  // namespace berm::agents
