#pragma once

// A JSON, TOML or INI file as a map from keys to values, so that layout and order make no difference.

#include <map>

#include "base/text.hpp"

namespace berm::review::change {

// A list of plain values is one entry; the items of any other list have the keys "0", "1" and so on.
using Key = Strings;
using Document = std::map<Key, Strings>;

enum class Format : std::uint8_t { json, toml, ini };

// Nothing where the text is broken, or past the limits. An empty text is an empty document.
std::optional<Document> parse_document(Format format, std::string_view text);

// Whether a key begins with the parts of `pattern`, which spaces separate. "*" is any one part.
bool is_under(const Key& key, std::string_view pattern);
// The entries under any of the patterns.
Document part_of(const Document& document, std::initializer_list<std::string_view> patterns);
// Empty where there is no such entry.
const Strings& values_at(const Document& document, const Key& key);

// The runs of text between any of the separators.
std::vector<std::string_view> words_of(std::string_view text, std::string_view separators = " \t\r\n");

}  // namespace berm::review::change
