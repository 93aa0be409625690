#pragma once

// The command rules of one sandbox: the built-in ones, and those that the settings add or turn off.

#include "boundary/plan.hpp"
#include "settings/configuration.hpp"

namespace berm {

// The plan must have its shares and its network.
Result<CommandRules> plan_commands(const Configuration& configuration, const Plan& plan);

}  // namespace berm
