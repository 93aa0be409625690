#pragma once

// The command rules that are built into berm, from presets/programs.toml and presets/commands.toml.

#include "protocol/command_rules.hpp"

namespace berm {

const CommandRules& built_in_command_rules();

Result<Answer> parse_answer(std::string_view text);

}  // namespace berm
