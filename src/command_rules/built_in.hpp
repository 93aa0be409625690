#pragma once

#include "protocol/command_rules.hpp"

namespace berm {

// presets/programs.toml and presets/commands.toml, which are built into the program.
const CommandRules& built_in_command_rules();

Result<Answer> parse_answer(std::string_view text);

}  // namespace berm
