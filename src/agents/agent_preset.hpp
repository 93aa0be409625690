#pragma once

#include "base/host.hpp"
#include "base/text.hpp"

// docs/reference/agents.md explains the fields. Paths are relative to the home.
namespace berm::agents {

// The code of an error that `berm login` would mend.
constexpr int needs_login = -3;

using Pairs = std::vector<std::pair<std::string, Strings>>;

// What an agent is given, always or for one way of reaching a model.
struct Additions {
    Strings arguments;
    Strings environment;
    Strings passed;  // the host's variables
    Pairs settings;  // JSON to lay over a file
};

struct KeySource {
    std::string variable;
    std::string host;
    Strings paths;
    std::string base;  // the variable that names another server
    std::string usual_base;
    Additions additions;
};

struct LoginRecipe {
    Strings command;
    Strings hosts;
    Strings publish;
    Path file;
    // JSON pointers into that.
    std::string access;
    std::string refresh;
    std::string expires;
    Pairs kept;

    std::string token_url;
    std::string client_id;
    std::string host;
    Strings paths;
    Additions additions;
};

struct McpFormat {
    std::string file;  // empty where berm cannot give the agent a server
    std::string key;
    std::string stdio;
    std::string http;
    std::string sse;
};

struct AgentPreset {
    std::string name;
    std::string title;
    std::string program;
    std::string install;
    Strings places;
    Strings interactive;
    Strings unattended;
    Strings resume;
    Strings resume_unattended;
    Additions additions;
    std::uint64_t least_context = 0;
    Strings unasked;

    Path instructions;
    Strings copied;
    Strings moved_by;
    Pairs settings_without;
    Pairs settings_only;
    Strings conversation;
    McpFormat mcp;

    std::optional<Additions> local;
    std::string no_local;
    std::vector<KeySource> keys;
    std::optional<LoginRecipe> login;
    std::string no_login;

    // Where the user keeps what the sandbox has at this path of its home.
    [[nodiscard]] Path on_host(const Host& host, const Path& path) const;
};

// presets/agents.toml, under the user's own agents.toml.
Result<std::vector<AgentPreset>> all_agents(const Host& host);
Result<AgentPreset> find_agent(const Host& host, const std::string& name);

// The installed program. None of the project's counts.
Result<Path> find_agent_program(const AgentPreset& agent, const Host& host, const Path& project);

}  // namespace berm::agents
