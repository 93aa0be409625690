#pragma once

#include "agents/agent_preset.hpp"
#include "task/launch/launch.hpp"

namespace berm::cli {

Result<> log_in(const Host& host, const agents::AgentPreset& agent, const Strings& arguments);

// True if the user took it.
Result<bool> offer_login(const Host& host, const std::string& agent);

// Launches a task. If its agent lacks a login, that is offered on the terminal.
template <class Launch>
auto launch_with_login(const Host& host, const std::string& agent, const Launch& launch) -> decltype(launch()) {
    auto launched = launch();
    if (launched || launched.error().code != agents::needs_login || !TRY(offer_login(host, agent))) return launched;
    return launch();
}

}  // namespace berm::cli
