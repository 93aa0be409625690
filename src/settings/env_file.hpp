#pragma once

// Reads environment variables from a dotenv file.

#include "base/path.hpp"
#include "base/text.hpp"

namespace berm {

bool is_variable_name(std::string_view name);

// Reads NAME=VALUE lines as dotenv tools write them: comments, `export`, quotes, a BOM and CRLF. Nothing is expanded.
// A line with a name alone stays a name alone. Errors name the line, and never show a value.
Result<Strings> parse_env_file(std::string_view text, std::string_view file_name);
Result<Strings> read_env_file(const Path& path);

}  // namespace berm
