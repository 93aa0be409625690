#pragma once

// The text of a file, in the forms that rules look at.

#include "base/path.hpp"
#include "base/text.hpp"

namespace berm::review::change {

// The bytes as UTF-8 with LF line ends and no BOM, if they are text at all.
std::string decoded(std::string_view bytes);
bool is_binary(std::string_view text);

// Both strings are as long as the text, so that an offset means the same in each.
struct Lexed {
    std::string uncommented;  // comments are blanks
    std::string code;         // and so is what lies between quotes, line ends included
};
// The language is told from the name. In an unknown one nothing is a comment or a string.
Lexed lex(const Path& path, std::string_view text);

// The line around an offset, or only the nearest part of a very long one.
std::string_view line_around(std::string_view text, std::size_t offset);
// Drops what a formatter changes: blanks, the kind of quote, commas, semicolons and round brackets.
std::string without_layout(std::string_view text);

// Gives the line of each of a rising series of offsets.
class LineCounter {
public:
    explicit LineCounter(std::string_view text) : text_(text) {}
    std::uint32_t line_at(std::size_t offset);

private:
    std::string_view text_;
    std::size_t counted_ = 0;
    std::uint32_t line_ = 1;
};

}  // namespace berm::review::change
