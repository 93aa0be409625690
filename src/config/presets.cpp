#include "config/presets.hpp"

#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include "rules/hosts.hpp"

namespace berm {
namespace {

constexpr std::string_view registries_text =
#include "registries.toml.inc"
    ;

const toml::table& all_presets() {
    static const auto presets = toml::parse(registries_text);
    return presets;
}

Strings listed(const toml::node_view<const toml::node>& node) {
    Strings items;
    if (const auto* array = node.as_array()) {
        for (const auto& item : *array) items.push_back(item.value_or(std::string()));
    }
    return items;
}

}  // namespace

std::string narrowest_rule_for(const std::string& host) {
    for (const auto& [name, preset] : all_presets()) {
        const auto has_host = [&](const std::string& pattern) { return HostPattern{pattern}.matches_host(host); };
        if (std::ranges::any_of(listed(preset.at_path("hosts")), has_host)) return fmt::format("@{}", name.str());
    }
    return host;
}

Result<RegistryPreset> find_registry_preset(std::string_view name) {
    const auto& presets = all_presets();
    if (const auto preset = presets[name]) return RegistryPreset{listed(preset["hosts"]), listed(preset["posts"])};
    Strings names;
    for (const auto& [known, preset] : presets) names.push_back(fmt::format("@{}", known.str()));
    return fail("there is no preset @{}. There are {}", name, join(names, ", "));
}

}  // namespace berm
