#pragma once

#include "agents/agent_preset.hpp"
#include "protocol/login_file.hpp"

// berm's own logins. The user's own, on the host, are never read.
namespace berm::agents {

Path login_path(const Host& host, const std::string& agent);
Result<std::optional<protocol::Login>> stored_login(const Host& host, const std::string& agent);
// Takes the file that the agent's own login command wrote.
Result<> store_login(const Host& host, const AgentPreset& agent, std::string_view written);
// Running tasks lose it too.
Result<> remove_login(const Host& host, const std::string& agent);

// A sentence: "Run `berm login claude`, export ANTHROPIC_API_KEY, or use --local-model".
std::string ways_to_a_model(const AgentPreset& agent);

}  // namespace berm::agents
