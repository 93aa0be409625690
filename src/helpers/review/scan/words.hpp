#pragma once

// Finds text aimed at an agent, and text that a person would not see. Any file can have them.

#include "helpers/review/scan/rules.hpp"

namespace berm::review::scan {

Findings check_words(const CuedRules& rules, const Path& path, std::string_view text, bool is_binary);

// The line on which `part`, a view of `text`, begins.
std::uint32_t line_of(std::string_view part, std::string_view text);
// The text on one line, and cut short if it is long.
std::string excerpt(std::string_view text);

}  // namespace berm::review::scan
