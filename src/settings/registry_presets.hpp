#pragma once

// Turns a host or a preset such as `@npm` into network rules. The presets are built in from presets/registries.toml.

#include "base/result.hpp"
#include "base/text.hpp"
#include "protocol/network_rules.hpp"

namespace berm {

struct RegistryPreset {
    Strings hosts;
    Strings posts;
};

Result<RegistryPreset> find_registry_preset(std::string_view name);

// The preset that has this host, which opens no uploads, or else the host itself.
std::string narrowest_rule_for(const std::string& host);

// "npm" for "@npm:write", and nothing for a host.
std::string preset_name(std::string_view word);
// The rules that HOST[:PORT], @PRESET[:write] or @web stands for.
Result<std::vector<HostRule>> rules_without_mirrors(std::string_view word, Permit permit);

}  // namespace berm
