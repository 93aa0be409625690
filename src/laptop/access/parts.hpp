#pragma once

// All that reaches a task or a file from the laptop.

#include "laptop/call.hpp"

namespace berm::laptop {

// These come before the parts that send the checkout, so that a taken port or a bad path is refused first.
std::vector<std::unique_ptr<CallPart>> access_parts(Call& call);

// The status of a command that is for a rig, but that the laptop carries out or refuses by itself. Nothing for any
// other.
std::optional<Result<int>> run_without_call(const std::string& rig, const Command& command, const Arguments& arguments);

// For a build that has no tiers to list their own commands.
Command vm_command();

}  // namespace berm::laptop
