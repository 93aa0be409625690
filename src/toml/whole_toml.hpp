#pragma once

#include "toml/toml_file.hpp"

namespace berm {

// For another tool's file, of which nothing may be passed over. A list that holds tables or lists is taken as a table
// whose keys are "0", "1" and so on.
Result<std::vector<TomlEntry>> parse_whole_toml(std::string_view text, std::string_view file_name);

}  // namespace berm
