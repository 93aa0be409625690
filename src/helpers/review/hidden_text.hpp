#pragma once

// Finds text that a program or a model reads in a line, and that a person does not see.

#include <optional>
#include <string>
#include <string_view>

namespace berm::review {

struct HiddenText {
    std::string description;  // not yet inert
    std::string decoded;      // what the invisible characters spell, if anything
    // False for what honest files often have: a pasted zero-width space, colours in recorded output.
    bool looks_deliberate = false;
};

// Nothing for a leading BOM, emoji sequences, flags, and the joiners and marks of scripts that need them.
std::optional<HiddenText> find_hidden_text(std::string_view line);
// Like find_hidden_text, but returns only the description.
std::optional<std::string> hidden_text_in(std::string_view line);

// The text as a model reads it: tag characters become their letters, and other invisible characters are gone.
std::string revealed(std::string_view text);

// The first place from `from` on whose line may have hidden text, or npos. It is quick enough for whole trees.
std::size_t next_suspect_place(std::string_view text, std::size_t from);

}  // namespace berm::review
