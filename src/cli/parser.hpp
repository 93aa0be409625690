#pragma once

#include "cli/commands/commands.hpp"

namespace berm::cli {

// Nothing if help was asked for, and has been printed.
Result<std::optional<Arguments>> parse_arguments(const Command& command, const Strings& words);

}  // namespace berm::cli
