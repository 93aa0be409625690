#pragma once

#include "base/path.hpp"
#include "base/result.hpp"
#include "base/text.hpp"
#include "protocol/documents.hpp"

namespace berm {

// In the order of the file. Errors begin with its name and the line.
Result<std::vector<TomlEntry>> parse_toml(std::string_view text, std::string_view file_name);

// A file that people edit. Nothing where there is none.
Result<std::optional<std::string>> read_settings_file(const Path& path);

}  // namespace berm
