#pragma once

#include "config/configuration.hpp"
#include "rules/plan.hpp"

namespace berm {

// presets/programs.toml and presets/commands.toml, which are built into the program.
const CommandRules& built_in_command_rules();

// Those and the configured ones, for a plan that has its shares and its network.
Result<CommandRules> plan_commands(const Configuration& configuration, const Plan& plan);

Result<Answer> parse_answer(std::string_view text);

}  // namespace berm
