#pragma once

// Turns the words after a command's name into its Arguments, or prints its help.

#include "settings/command.hpp"

namespace berm::cli {

// Gives no arguments if the user asked for help, which has then been printed.
Result<std::optional<Arguments>> parse_arguments(const Command& command, const Strings& words);

}  // namespace berm::cli
