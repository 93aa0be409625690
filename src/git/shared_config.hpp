#pragma once

// What of the user's git configuration a copy of their repository gets, in a sandbox or on a rig.

#include "git/repository.hpp"

namespace berm {

// One setting, with its section, as git's configuration files have it.
std::string config_line(std::string_view whole_key, std::string_view value);
// The settings that shape a commit.
std::string config_without_filters(const GitConfig& config);
std::string personal_ignore_rules(const Repository& repository);

}  // namespace berm
