#pragma once

// Runs a devcontainer's create commands as one setup script, and tells which of them failed.

#include "protocol/documents.hpp"

namespace berm::devcontainer {

std::string script_of_create_commands(const Devcontainer& file);

// Takes the script's own mark off its output. Gives the command that failed, or nothing if the script was cut short.
std::optional<LifecycleCommand> take_failed_command(const Devcontainer& file, std::string& output);

}  // namespace berm::devcontainer
