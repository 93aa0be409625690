#pragma once

// Cuts a Dockerfile into instructions, and fills variables into its words.

#include <map>

#include "base/result.hpp"
#include "base/text.hpp"

namespace berm::inspect {

struct Heredoc {
    std::string body;
    std::string end;  // the last line, as it was written
};

struct Instruction {
    std::size_t line = 0;
    std::string verb;  // in lower case
    Strings flags;     // the words at the start that begin with "--"
    std::string rest;
    std::vector<Heredoc> heredocs;

    // As one line and its here-documents.
    [[nodiscard]] std::string str() const;
};

struct DockerfileText {
    char escape = '\\';
    std::vector<Instruction> instructions;
};

Result<DockerfileText> instructions_of(std::string_view text);

// Splits at blanks outside quotes. The quotes stay.
Strings words_in(std::string_view text, char escape = '\\');

// Removes quotes, and fills in $NAME, ${NAME}, and the forms with `-`, `+` and `?`.
Result<std::string> expanded(std::string_view word, const std::map<std::string, std::string>& variables);

}  // namespace berm::inspect
