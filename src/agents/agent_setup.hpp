#pragma once

#include "agents/agent_preset.hpp"
#include "agents/blanks.hpp"
#include "base/json.hpp"
#include "boundary/plan.hpp"
#include "settings/settings.hpp"

namespace berm::agents {

// A plan while an agent is being fitted into it.
struct AgentSetup {
    const Host& host;
    const AgentPreset& agent;
    const Settings& settings;
    Plan& plan;
    Blanks blanks;
    Strings arguments;
    std::map<Path, Json> settings_files;
    Strings notices;
    Strings opened;         // for the summary
    Strings network_paths;  // MCP servers through which text comes and goes

    Result<> add(const Additions& additions);
    Result<> lay_over_file(const Path& file, std::string_view json);
    [[nodiscard]] std::optional<std::string> variable(std::string_view name) const;
    void set_variable(std::string_view name, std::string_view value);
    // False if it was not set.
    bool unset_variable(std::string_view name);
    // Returns its placeholder.
    std::string add_secret(Secret secret);
    // Makes an installed program, and what it needs beside it, visible.
    void show_program(const Path& program);
    void drop_described_keys();
    // The agent's own, as the sandbox names it.
    Result<Path> bring_program();
};

// One file each.
Result<> bring_home(AgentSetup& setup, const std::string& rules);
Result<> bring_mcp_servers(AgentSetup& setup);

Result<> bring_credentials(AgentSetup& setup);
// Takes out the agent's keys that --env or an env file gave, but for `used` and placeholders.
void drop_other_keys(AgentSetup& setup, std::string_view used);

}  // namespace berm::agents
