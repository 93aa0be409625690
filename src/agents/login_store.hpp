#pragma once

// The logins that `berm login` stores. The logins that the user's agents keep on the host are never read.

#include "agents/agent_preset.hpp"
#include "protocol/login_file.hpp"

namespace berm::agents {

Path login_path(const Host& host, const std::string& agent);
Result<std::optional<protocol::Login>> stored_login(const Host& host, const std::string& agent);
// `written` is the content of the file that the agent's own login command wrote.
Result<> store_login(const Host& host, const AgentPreset& agent, std::string_view written);
// Running tasks lose the login too.
Result<> remove_login(const Host& host, const std::string& agent);

// A sentence: "Run `berm login claude`; or export ANTHROPIC_API_KEY; or use --local-model NAME".
std::string ways_to_a_model(const AgentPreset& agent);

}  // namespace berm::agents
