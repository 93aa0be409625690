#pragma once

// The whole of berm's `main`, with the sandbox or without: finds the command that was typed, and has it run.

#include "commands/table.hpp"

namespace berm::cli {

using Runner = std::function<Result<int>(const Command&, Arguments)>;

// Makes the standard streams and the signals what the rest of berm assumes. False if that fails.
bool prepare_process();
// Null if there is no such command.
const Command* find_command(const std::vector<Section>& sections, std::string_view name);
// Reports a failure, and gives the status that the command has for it.
int exit_status_of(const Command& command, const Result<int>& outcome);
// Returns the exit status.
int dispatch(const std::vector<Section>& sections, Strings words, const Runner& run);

}  // namespace berm::cli
