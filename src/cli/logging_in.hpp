#pragma once

#include "agents/agent_preset.hpp"
#include "task/launch.hpp"

namespace berm::cli {

Result<> log_in(const Host& host, const agents::AgentPreset& agent, const Strings& arguments);

// Launches a task. If its agent lacks a login, that is offered on the terminal.
Result<Launched> launch_with_login(const Host& host, const std::string& agent,
                                   const std::function<Result<Launched>()>& launch);

}  // namespace berm::cli
