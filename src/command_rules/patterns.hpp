#pragma once

// Matches a rule's pattern, such as `git push`, against every spelling of a command.

#include "command_rules/spelling.hpp"

namespace berm {

// Cuts a command at blanks. Quotes keep a word together.
Result<Strings> split_command(std::string_view text);

// Checks a pattern that a user typed, and names its program as rules know it.
Result<std::string> normal_pattern(std::string_view text, const std::vector<ProgramSyntax>& programs);

// A rule that restricts takes a doubtful reading as a match. One that allows does not.
enum class Doubt : std::uint8_t { matches, does_not_match };

// Whether the pattern's first word is this program.
bool is_about(std::string_view pattern, std::string_view program);

// The operands that follow the pattern's own, if it matches.
std::optional<Strings> match_pattern(std::string_view pattern, const Reading& reading, Doubt doubt);

}  // namespace berm
