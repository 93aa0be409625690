#pragma once

#include "cli/commands/commands.hpp"
#include "task/launch/launch.hpp"

// What `run`, `shell` and `loop` share.
namespace berm::cli {

std::vector<OptionSpec> starting_options();
// Nothing where a command is to run. `verb` is berm's own command, for the errors.
Result<std::optional<AgentRun>> agent_of(const Arguments& arguments, const Host& host, const Settings& settings,
                                         std::string_view verb, bool prompt_needs_agent);
// Says what an untrusted project would run. It does nothing for any other.
Result<> scan_if_untrusted(const Project& project, const Settings& settings);

}  // namespace berm::cli
