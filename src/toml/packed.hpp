#pragma once

#include "toml/toml_file.hpp"

// The presets are parsed when berm is built: at each start, that would add a twentieth to its time.
namespace berm {

// A C++ string literal. It keeps keys and the text of values.
std::string packed_literal(const std::vector<TomlEntry>& entries);

std::vector<TomlEntry> unpack_toml(std::string_view packed);

}  // namespace berm
