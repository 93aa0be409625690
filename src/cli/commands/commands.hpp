#pragma once

// What each command does, and the steps that several of them share.

#include "agents/agent_preset.hpp"
#include "commands/options.hpp"

namespace berm::cli {

// The kinds of finding that --accept names.
Result<Strings> accepted_kinds(const Arguments& arguments);
// Runs an agent's own login command in a sandbox, and stores the login.
Result<> log_in(const Host& host, const agents::AgentPreset& agent, const Strings& arguments);

using Handlers = std::map<std::string_view, decltype(Command::run)>;

// One for each file of commands/, where only closely related commands share a file.
Handlers check_handlers();
Handlers compare_handlers();
Handlers copy_handlers();
Handlers diff_handlers();
Handlers doctor_handlers();
Handlers explain_handlers();
Handlers init_handlers();
Handlers log_handlers();
Handlers login_handlers();
Handlers mcp_handlers();
Handlers open_handlers();
Handlers pull_handlers();
Handlers remove_handlers();
Handlers review_handlers();
Handlers run_handlers();
Handlers running_handlers();
Handlers show_handlers();
Handlers ssh_handlers();
Handlers sync_handlers();
Handlers take_handlers();
Handlers trust_handlers();
Handlers verify_handlers();
Handlers watch_handlers();

}  // namespace berm::cli
