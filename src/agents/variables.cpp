// The variables that tune an agent, from the host's environment and from the agent's settings.

#include "agents/agent_setup.hpp"
#include "agents/secret_text.hpp"
#include "agents/settings_file.hpp"
#include "base/process.hpp"

namespace berm::agents {
namespace {

// The agent's keys and servers come only through the gateway.
bool leads_to_model(const AgentSetup& setup, const std::string& name) {
    const auto is_its = [&](const KeySource& source) { return source.variable == name || source.base == name; };
    return std::ranges::any_of(setup.agent.keys, is_its) || contains(setup.agent.moved_by, name) ||
           contains(setup.cloud_variables, name);
}

bool is_harmless(const AgentSetup& setup, const std::string& name, std::string_view value, bool is_in_settings) {
    const auto& rules = setup.agent.variables;
    // A local server has one model, and refuses any other.
    if (leads_to_model(setup, name) || fits_any(rules.never, name) ||
        (mentions(name, "MODEL") && !setup.plan.gateway.model.name.empty()))
        return false;
    if (fits_any(rules.harmless, name)) return !names_secret(name) && !holds_secret(value);
    return is_in_settings && is_plain_variable(name, value);
}

}  // namespace

void bring_variables(AgentSetup& setup, const Strings& hosts) {
    const auto& rules = setup.agent.variables;
    Strings left_out;
    for (const auto& [file, variables] : setup.variables_in_settings) {
        for (const auto& field : object_at(variables, "")) {
            const std::string name(field.key());
            if (!file.is_absolute() && contains(setup.cloud_variables, name)) continue;
            const auto value =
                field.value().is_string() ? text_of(field.value()) : std::string(trim(json_line(field.value())));
            // What berm or the user's --env has set comes first.
            const auto given = setup.variable(name);
            const bool is_free = !given || *given == value || *given == environment_variable(name);
            if (is_free && is_harmless(setup, name, value, true)) {
                lay_over(setup.settings_files[file], boost::json::object{{rules.key, {{name, field.value()}}}});
            } else {
                left_out.push_back(fmt::format("{} in {}", holds_secret(name) ? "..." : name, file.name()));
            }
        }
    }
    for (const auto& entry : hosts) {
        const auto value = cut(entry, '=').second;
        const std::string name(cut(entry, '=').first);
        if (value.empty() || setup.variable(name)) continue;
        if (is_harmless(setup, name, value, false)) {
            setup.set_variable(name, value);
        } else if ((fits_any(rules.own, name) || fits_any(rules.harmless, name)) && !leads_to_model(setup, name)) {
            left_out.push_back(name);
        }
    }
    if (!left_out.empty())
        setup.notices.push_back(
            fmt::format("the agent's variables left out: {} (--env passes one in)", some_of(left_out)));
}

}  // namespace berm::agents
