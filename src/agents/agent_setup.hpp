#pragma once

// A Plan while an agent is being added to it, and the steps that add the agent's home, MCP servers and credentials.

#include "agents/agent_preset.hpp"
#include "agents/lent_context.hpp"
#include "agents/memory.hpp"
#include "agents/project_view.hpp"
#include "base/json.hpp"
#include "boundary/plan.hpp"
#include "settings/settings.hpp"

namespace berm::agents {

// What a hook needs, and only the rig can tell whether its sandbox has.
struct HookNeed {
    std::string kind;  // "program", "address", or the runner of a package
    std::string value;
    std::string hook;      // as a notice names it
    std::string if_guard;  // how to start without it; empty unless it is a guard
};

struct Lending {
    std::vector<HookNeed> needs;
    std::vector<Path> program_folders;  // they hold scripts that hooks call by name
};

struct AgentSetup {
    const Host& host;
    const AgentPreset& agent;
    const Settings& settings;
    Plan& plan;
    Blanks blanks;
    Strings arguments;
    std::map<Path, Json> settings_files;         // by their paths in the home, or else by absolute ones
    std::map<Path, Json> variables_in_settings;  // taken out of those, and not yet filtered
    std::vector<PlannedFile> project_files;      // which git ignores
    bool has_plugins = false;
    Strings switched_on_by_project;  // the variables that the project's settings set to true
    Strings cloud_variables;         // those that berm has read to reach a cloud
    Strings notices;
    Strings opened;                  // for the summary
    Strings network_paths;           // MCP servers through which text comes and goes
    std::optional<Lending> lending;  // set on a laptop, which only gathers for a rig

    Result<> add(const Additions& additions);
    Result<> lay_over_file(const Path& file, std::string_view json);
    [[nodiscard]] std::optional<std::string> variable(std::string_view name) const;
    void set_variable(std::string_view name, std::string_view value);
    // False if the variable was not set.
    bool unset_variable(std::string_view name);
    // Returns the placeholder that the task gets instead of the secret. It starts with `secret.placeholder`.
    std::string add_secret(Secret secret);
    // Makes an installed program, and what it needs beside it, visible.
    void show_program(const Path& program);
    // Unsets the agent's key and server variables where an image or a devcontainer set them.
    void drop_described_keys();
    // Makes the agent's program available, and returns its path in the sandbox.
    Result<Path> bring_program();
    // Shows the programs that the agent has downloaded for itself, and names those that it will miss.
    void bring_tools();
};

// These steps are in home.cpp, variables.cpp, memory.cpp, mcp_servers.cpp, cloud.cpp, credentials.cpp and routes.cpp.
Result<> bring_home(AgentSetup& setup, const ProjectView& view, const std::string& rules);
// Each of the `hosts` is NAME=VALUE.
void bring_variables(AgentSetup& setup, const Strings& hosts);
Result<std::optional<Memory>> find_memory(AgentSetup& setup, const ProjectView& view);
// Empty where the agent would name the folder in a way that berm does not know.
Result<Path> memory_in_home(const AgentSetup& setup);
Result<> bring_mcp_servers(AgentSetup& setup);
// Those that the user has named. The keys in their headers go into `keys`, and not into the result.
Result<Json> servers_to_lend(AgentSetup& setup, std::map<std::string, std::string>& keys);
Result<> bring_lent_servers(AgentSetup& setup, const Json& lent);
Result<> bring_credentials(AgentSetup& setup);
// False if the user has chosen no cloud.
Result<bool> bring_cloud(AgentSetup& setup);
void add_routes(AgentSetup& setup);
Result<> check_key(const std::string& variable, const std::string& value);
// Fills the blanks that stand for the key.
void note_placeholder(AgentSetup& setup, const std::string& placeholder);
// Unsets the agent's keys that --env or an env file gave, except `used` and those that are placeholders.
void drop_other_keys(AgentSetup& setup, std::string_view used);

}  // namespace berm::agents
