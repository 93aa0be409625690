#include "agents/login_store.hpp"
#include "base/process.hpp"
#include "cli/doctor/doctor.hpp"

namespace berm::cli::doctor {

Diagnoses examine_agents(const Host& host) {
    const auto all = agents::all_agents(host);
    if (!all) return {{"agents", Status::failed, all.error().message}};
    Diagnoses found;
    Strings missing;
    for (const auto& agent : *all) {
        const auto program = agents::find_agent_program(agent, host, "/nonexistent");
        if (!program) {
            missing.push_back(agent.name);
            continue;
        }
        const auto key = std::ranges::find_if(
            agent.keys, [](const auto& source) { return !environment_variable(source.variable).empty(); });
        std::string way;
        if (agents::stored_login(host, agent.name).value_or(std::nullopt)) way = "berm's login";
        if (key != agent.keys.end()) way = key->variable;
        if (agent.keys.empty() && !agent.login) way = "no need of a key";
        found.push_back({agent.name, way.empty() ? Status::warning : Status::ok,
                         fmt::format("{}, with {}", host.abbreviated(*program),
                                     way.empty() ? "no key. " + agents::ways_to_a_model(agent) : way)});
    }
    if (!missing.empty()) {
        found.push_back(
            {"agents", found.empty() ? Status::warning : Status::ok,
             fmt::format("not installed: {}. `berm run AGENT` says how to install one", join(missing, ", "))});
    }
    return found;
}

}  // namespace berm::cli::doctor
