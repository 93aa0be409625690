#include "cli/explain/explanation.hpp"

namespace berm::cli {
namespace {

std::string default_of(const SettingSpec& spec, const Plan& plan) {
    if (&spec == &setting::memory) return plan.limits.memory.str();
    if (&spec == &setting::disk) return plan.limits.disk.str();
    return *spec.standard != '\0' ? spec.standard : fmt::format("({})", *spec.unset != '\0' ? spec.unset : "none");
}

void add_settings(const Explained& what, std::vector<PlanRow>& rows) {
    for (const auto* spec : all_settings()) {
        if (*spec->key == '\0') continue;
        const auto first = rows.size();
        for (const auto& given : what.configuration.values) {
            if (!given.is(*spec)) continue;
            if (!spec->adds_up) rows.resize(first);
            rows.push_back({spec->key, given.value, given.source});
        }
        if (rows.size() == first) rows.push_back({spec->key, default_of(*spec, what.plan), "default"});
        for (const auto& given : what.configuration.left_out) {
            if (given.is(*spec)) rows.push_back({spec->key, given.value, given.source, false});
        }
    }
}

}  // namespace

std::vector<PlanRow> explain_plan(const Explained& what) {
    const auto& plan = what.plan;
    std::vector<PlanRow> rows;
    add_settings(what, rows);
    rows.push_back({"project", plan.project.str(), "git"});
    rows.push_back({"tier", what.tier.name(), "isolation"});
    // This fetches no image, so the plan is one without it.
    const bool has_image = what.configuration.settings.image || what.configuration.devcontainer;
    for (const auto& share : plan.shares) {
        if (share.required || !has_image)
            rows.push_back({"shown", share.target.str(), share.required ? "copy" : "a toolchain or cache of yours"});
    }
    Strings variables;
    for (const auto& entry : plan.environment) variables.emplace_back(cut(entry, '=').first);
    rows.push_back({"variables", join(variables, " "), "built in, and env"});
    constexpr std::array permits{"downloads", "everything", "private addresses"};
    for (const auto& rule : plan.gateway.rules.rules) {
        Strings ports;
        for (const auto port : rule.pattern.ports) ports.push_back(std::to_string(static_cast<unsigned>(port)));
        rows.push_back({"reachable",
                        fmt::format("{}:{} ({})", rule.pattern.host, join(ports, ","),
                                    permits.at(static_cast<std::size_t>(rule.permit))),
                        "network"});
    }
    for (const auto& rule : plan.commands.rules) {
        if (rule.source.empty())
            rows.push_back({"rule " + rule.name, fmt::format("{}: {}", name_of(rule.answer), rule.why), "built in"});
    }
    return rows;
}

}  // namespace berm::cli
