#pragma once

// Reads a JSON, TOML or git configuration file as a flat list of settings, each with its line.

#include "base/result.hpp"
#include "base/text.hpp"

namespace berm::review::scan {

enum class Format : std::uint8_t { json, toml, git };

struct Setting {
    std::string key;    // as in "hooks/Stop/0/command". git's sections and names are in lower case
    std::string value;  // a list of words is one line, and a "command" has its "args"
    std::uint32_t line = 0;
};

Result<std::vector<Setting>> settings_of(std::string_view text, Format format);

}  // namespace berm::review::scan
