#pragma once

// Packs the presets into berm when it is built. Parsing them at each start would add a twentieth to the start's time.

#include "toml/toml_file.hpp"

namespace berm {

// A C++ string literal that keeps only the keys and the text of values.
std::string packed_literal(const std::vector<TomlEntry>& entries);

std::vector<TomlEntry> unpack_toml(std::string_view packed);

}  // namespace berm
