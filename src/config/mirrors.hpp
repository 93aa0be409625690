#pragma once

#include <map>

#include "rules/plan.hpp"

namespace berm {

// The registry mirrors of the user's own settings, never the project's.
struct Mirrors {
    std::vector<Url> urls;
    // What points the tool at them inside, without credentials.
    Strings environment;
    std::vector<PlannedFile> files;
    Strings certificate_files;
};

// Reads .npmrc and pip.conf alike. Sections do not matter.
using IniValues = std::map<std::string, std::string>;
IniValues parse_ini(std::string_view text, std::string_view separators);

// Knows "npm" and "pypi".
Mirrors find_mirrors(std::string_view preset, const Path& home);

}  // namespace berm
