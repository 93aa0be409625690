#pragma once

// Readers for the formats of Python's packaging that are not TOML.

#include <map>

#include "base/text.hpp"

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

// The items in the first bracket of Python source that are a string and nothing else. Any other string, such as a
// function's argument, might be mistaken for the name of a stranger's package.
Strings strings_listed_in(std::string_view source);

}  // namespace berm::stacks
