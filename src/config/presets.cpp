#include "config/presets.hpp"

#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

namespace berm {
namespace {

constexpr std::string_view registries_text =
#include "registries.toml.inc"
    ;

Strings listed(const toml::node_view<const toml::node>& node) {
    Strings items;
    if (const auto* array = node.as_array()) {
        for (const auto& item : *array) items.push_back(item.value_or(std::string()));
    }
    return items;
}

}  // namespace

Result<RegistryPreset> find_registry_preset(std::string_view name) {
    const auto presets = toml::parse(registries_text);
    if (const auto preset = presets[name]) return RegistryPreset{listed(preset["hosts"]), listed(preset["posts"])};
    Strings names;
    for (const auto& [known, preset] : presets) names.push_back(fmt::format("@{}", known.str()));
    return fail("there is no preset @{}. There are {}", name, join(names, ", "));
}

}  // namespace berm
