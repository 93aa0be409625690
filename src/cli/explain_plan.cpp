#include "cli/explanation.hpp"
#include "task/planning.hpp"

namespace berm::cli {
namespace {

std::string default_of(const Key& key, const Plan& plan) {
    const std::map<std::string_view, std::string> defaults{
        {"isolation", "auto"},
        {"image", "(the host's system)"},
        {"devcontainer", "(the usual places)"},
        {"limits.image", "20G"},
        {"name", "(generated)"},
        {"from", "(the checkout as it is)"},
        {"ask_timeout", "5m on a terminal or detached, else 0"},
        {"verify_timeout", "30m"},
        {"max_rounds", "5"},
        {"notify", "notify-send"},
        {"network.unlisted", "never"},
        {"network.model_url", "http://127.0.0.1:11434"},
        {"commands.unlisted", "allow"},
        {"limits.memory", plan.limits.memory.str()},
        {"limits.pids", std::to_string(plan.limits.pids)},
        {"limits.disk", plan.limits.disk.str()},
    };
    if (const auto found = defaults.find(key.name); found != defaults.end()) return found->second;
    return key.shape == Key::Shape::flag ? "false" : "(none)";
}

void add_settings(const Explained& what, std::vector<PlanRow>& rows) {
    for (const auto& key : all_keys()) {
        const auto first = rows.size();
        const bool adds_up = key.shape == Key::Shape::list || key.shape == Key::Shape::paths;
        for (const auto& setting : what.configuration.settings) {
            if (setting.key != &key) continue;
            if (!adds_up) rows.resize(first);
            rows.push_back({key.name, setting.value, setting.source});
        }
        if (rows.size() == first) rows.push_back({key.name, default_of(key, what.plan), "default"});
        for (const auto& setting : what.configuration.left_out) {
            if (setting.key == &key) rows.push_back({key.name, setting.value, setting.source, false});
        }
    }
}

}  // namespace

std::vector<PlanRow> explain_plan(const Explained& what) {
    const auto& plan = what.plan;
    std::vector<PlanRow> rows;
    add_settings(what, rows);
    rows.push_back({"project", plan.project.str(), "git"});
    if (const auto tier = pick_tier(tier_wish(what.project.host, what.configuration.options)))
        rows.push_back({"tier", (*tier)->name(), "isolation"});
    // This fetches no image, so the plan is one without it.
    const bool has_image = what.configuration.options.has("image") || what.configuration.devcontainer;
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
