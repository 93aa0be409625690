#pragma once

// Finds what an agent's instructions, settings and hooks name, without running any of them.

#include "protocol/inspect_messages.hpp"

namespace berm::inspect {

// The paths that Markdown imports with "@", outside its code.
Strings imports_in(std::string_view markdown);

// The words of a shell command, without their quotes. "${_}" stands for the output of another command. Files that are
// only written are left out.
protocol::Mentions mentions_in_command(std::string_view command);

protocol::FromInspect read_agent_file(const protocol::ReadAgentFile& file);

// Answers `first` and every request after it. It returns only with an error, as when berm hangs up.
Result<protocol::FromInspect> serve_agent_files(const protocol::InspectLink::Peer& berm,
                                                const protocol::ReadAgentFile& first);

}  // namespace berm::inspect
