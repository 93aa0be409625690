#pragma once

#include "base/result.hpp"
#include "base/text.hpp"

namespace berm {

// An entry of presets/registries.toml, which is built into the program.
struct RegistryPreset {
    Strings hosts;
    Strings posts;
};

Result<RegistryPreset> find_registry_preset(std::string_view name);

// The preset that has this host, which opens no uploads, or else the host itself.
std::string narrowest_rule_for(const std::string& host);

}  // namespace berm
