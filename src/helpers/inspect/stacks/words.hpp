#pragma once

// Searches in a project's text, and the checks that a word of it must pass to get into a command.

#include "base/text.hpp"

namespace berm::stacks {

// In these, `list` is separated by blanks.
bool mentions_any(std::string_view text, std::string_view list);
bool is_one_of(std::string_view word, std::string_view list);
// Whether a run of letters and digits in `text` is in the list, in any case.
bool has_word(std::string_view text, std::string_view list);

// The runs of letters, digits and the characters of `also`.
Strings tokens_of(std::string_view text, std::string_view also);
// The contents of each '...' and "..." that ends on its own line.
Strings quoted_in(std::string_view text);
void add_once(Strings& list, const std::string& item);

// A plain word is short, is no option, and means nothing to a shell or to TOML.
bool is_plain_name(std::string_view name);
// Relative, and without "..".
bool is_plain_path(std::string_view path);

}  // namespace berm::stacks
