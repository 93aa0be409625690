#pragma once

#include <map>

#include "agents/agent_preset.hpp"
#include "base/json.hpp"

namespace berm::agents {

// One of the user's MCP servers, whichever agent's settings had it.
struct McpServer {
    using Values = std::map<std::string, std::string>;
    std::string name;
    Strings command;  // empty for a URL server
    Values environment;
    std::string url;
    bool is_sse = false;
    Values headers;
    std::string agent;                          // whose settings had it
    Json other_fields = boost::json::object();  // such as the tools that are turned off

    // A guess from its name and command.
    [[nodiscard]] bool browses() const;
};

// From the user's own settings of one agent, never the project's.
std::vector<McpServer> mcp_servers_of(const AgentPreset& agent, const Host& host, const Path& project);

}  // namespace berm::agents
