#include "config/presets.hpp"

#include <map>

#include "rules/hosts.hpp"
#include "toml/packed.hpp"

namespace berm {
namespace {

constexpr std::string_view registries_text =
#include "registries.toml.inc"
    ;

const std::map<std::string, RegistryPreset, std::less<>>& all_presets() {
    static const auto presets = [] {
        std::map<std::string, RegistryPreset, std::less<>> found;
        for (const auto& entry : unpack_toml(registries_text)) {
            auto& preset = found[entry.key.front()];
            (entry.key.back() == "hosts" ? preset.hosts : preset.posts) = entry.texts();
        }
        return found;
    }();
    return presets;
}

}  // namespace

std::string narrowest_rule_for(const std::string& host) {
    for (const auto& [name, preset] : all_presets()) {
        const auto has_host = [&](const std::string& pattern) { return HostPattern{pattern}.matches_host(host); };
        if (std::ranges::any_of(preset.hosts, has_host)) return "@" + name;
    }
    return host;
}

Result<RegistryPreset> find_registry_preset(std::string_view name) {
    const auto& presets = all_presets();
    if (const auto preset = presets.find(name); preset != presets.end()) return preset->second;
    Strings names;
    for (const auto& [known, preset] : presets) names.push_back("@" + known);
    return fail("there is no preset @{}. There are {}", name, join(names, ", "));
}

}  // namespace berm
