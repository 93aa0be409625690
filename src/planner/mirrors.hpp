#pragma once

// Finds the user's registries and mirrors, and their logins, in the settings of the user's own package managers.

#include <map>

#include "boundary/plan.hpp"

namespace berm {

struct Mirrors {
    std::vector<Url> urls;
    std::vector<RegistryLogin> logins;
    // What points the sandbox's tools at the mirrors, without credentials.
    Strings environment;
    std::vector<PlannedFile> files;
    std::vector<PlannedFile> home_files;
    Strings certificate_files;
};

// Knows "npm", "pypi", "crates", "go" and "maven". A project can only name an npm registry for which the user's own
// settings hold a login.
Result<Mirrors> find_mirrors(std::string_view preset, const Path& home, const Path& project = {});

// Reads .npmrc and pip.conf alike. Sections do not matter.
using IniEntries = std::vector<std::pair<std::string, std::string>>;
IniEntries ini_entries(std::string_view text, std::string_view separators);
// The last value of each key, which is in lower case.
using IniValues = std::map<std::string, std::string>;
IniValues parse_ini(std::string_view text, std::string_view separators);

struct Account {
    std::string user;
    std::string password;
};
// By host, in lower case. The `default` entry is left out, since it names no host.
std::map<std::string, Account> parse_netrc(std::string_view text);

}  // namespace berm
