#pragma once

#include "base/text.hpp"

// What the parsers of text share.
namespace berm::results {

constexpr std::string_view decimal_digits = "0123456789";

// Visits each line, without its end and its colours.
void for_each_line(std::string_view text, const std::function<void(std::string_view)>& visit);

// Drops the prefix from the text, if it starts so.
bool skip_prefix(std::string_view& text, std::string_view prefix);
// What is before the first mark; all of the text if there is none.
std::string_view before(std::string_view text, std::string_view mark);
// What is after the first mark; nothing if there is none.
std::string_view after(std::string_view text, std::string_view mark);
bool holds(std::string_view text, std::string_view part);
// How many of these letters the text starts with.
std::size_t length_of_run(std::string_view text, std::string_view letters);

}  // namespace berm::results
