#pragma once

// The syntax of a Dockerfile: its instructions, and the quotes and variables in their words.

#include <map>

#include "base/result.hpp"
#include "base/text.hpp"

namespace berm {

struct HereDocument {
    std::string name;
    std::string text;
    bool expands = false;  // its name had no quotes
};

struct Instruction {
    std::size_t line = 0;
    std::string keyword;                                     // in capitals
    std::vector<std::pair<std::string, std::string>> flags;  // --NAME=VALUE
    std::string rest;
    std::vector<HereDocument> documents;

    // The words of the form ["a", "b"]. Nothing for the form that a shell reads.
    [[nodiscard]] std::optional<Strings> listed_words() const;
    [[nodiscard]] std::optional<std::string> flag(std::string_view name) const;
    [[nodiscard]] Result<> allow_flags(std::string_view names) const;
    // RUN's text with its here-documents, for a shell.
    [[nodiscard]] std::string script() const;
    // As one line and its here-documents.
    [[nodiscard]] std::string str() const;
};

// The character that continues a line. A directive at the top can make it a backtick.
char escape_of_dockerfile(std::string_view text);
Result<std::vector<Instruction>> parse_dockerfile(std::string_view text);

using BuildVariables = std::map<std::string, std::string>;

// Cuts at white space outside quotes, and keeps the quotes.
Strings quoted_words(std::string_view text);
// Takes the quotes out of a word, and fills its variables in.
Result<std::string> expand_word(std::string_view word, const BuildVariables& variables);
// The same for a here-document, where quotes are only text.
Result<std::string> expand_document(std::string_view text, const BuildVariables& variables);

}  // namespace berm
