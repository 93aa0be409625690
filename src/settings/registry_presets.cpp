#include "settings/registry_presets.hpp"

#include <map>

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

Result<HostRule> host_rule(std::string_view word, Permit permit) {
    HostRule rule{TRY(HostPattern::parse(word)), permit};
    if (rule.pattern.ports.empty() && permit != Permit::revoked) rule.pattern.ports = {http_port, https_port};
    return rule;
}

Result<std::vector<HostRule>> web_rules(std::string_view word, Permit permit) {
    if (permit == Permit::private_addresses || contains(word, ':'))
        return fail("@web is only for reading public hosts, as `--allow @web`. For more, name the host");
    return std::vector{
        HostRule{{HostRule::any_host, {http_port, https_port}}, permit == Permit::revoked ? permit : Permit::download}};
}

}  // namespace

std::string preset_name(std::string_view word) {
    return word.starts_with('@') ? lower_case(cut(word.substr(1), ':').first) : "";
}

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
    names.emplace_back("@web");
    return fail("there is no preset @{}. There are {}", name, join(names, ", "));
}

Result<std::vector<HostRule>> rules_without_mirrors(std::string_view word, Permit permit) {
    if (!word.starts_with('@')) return std::vector{TRY(host_rule(word, permit))};
    const auto name = preset_name(word);
    if (name == "web") return web_rules(word, permit);
    const auto preset = TRY(find_registry_preset(name));
    const auto mode = cut(word, ':').second;
    if (permit == Permit::private_addresses || (!mode.empty() && (mode != "write" || permit == Permit::download)))
        return fail("a preset is for downloads, as `--allow @{0}`, or for uploads too, as `--allow @{0}:write`", name);
    if (permit == Permit::everything && mode.empty()) permit = Permit::download;
    std::vector<HostRule> rules;
    for (const auto& host : preset.hosts) {
        rules.push_back(TRY(host_rule(host, permit)));
        rules.back().reading_posts = preset.posts;
    }
    return rules;
}

}  // namespace berm
