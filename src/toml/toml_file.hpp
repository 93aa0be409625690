#pragma once

// Reads a TOML file into a flat list of entries.

#include "protocol/documents.hpp"

namespace berm {

// The entries come in the order of the file. An error begins with the file's name and the line.
Result<std::vector<TomlEntry>> parse_toml(std::string_view text, std::string_view file_name);

// The text of a file that people edit, or nothing where the file does not exist.
Result<std::optional<std::string>> read_settings_file(const Path& path);

}  // namespace berm
