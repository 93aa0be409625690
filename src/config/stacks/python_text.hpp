#pragma once

#include <map>

#include "base/text.hpp"

// Readers for the formats of Python's packaging that are not TOML.
namespace berm::stacks {

struct Requirement {
    std::string name;  // normalized
    Strings extras;
    std::string word;  // as one shell word
};

// Only a name with extras, versions and a marker: no URL, path or option.
std::optional<Requirement> plain_requirement(std::string_view text);
// In lower case, with "-" for "_" and ".".
std::string normalized_name(std::string_view name);

// The lines of each value of tox.ini or setup.cfg, by "SECTION.KEY".
using IniLines = std::map<std::string, Strings>;
IniLines ini_lines(std::string_view text);

// What is inside the first bracket of Python source, up to the one that closes it.
std::string_view bracketed(std::string_view source);

}  // namespace berm::stacks
