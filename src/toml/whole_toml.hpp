#pragma once

// Reads another tool's TOML file, of which nothing may be passed over.

#include "toml/toml_file.hpp"

namespace berm {

// A list that holds tables or lists is taken as a table whose keys are "0", "1" and so on.
Result<std::vector<TomlEntry>> parse_whole_toml(std::string_view text, std::string_view file_name);

}  // namespace berm
