#pragma once

// Reads the value of --attempt-with.

#include "settings/command.hpp"

namespace berm::cli {

// The agent, the settings and the arguments that are the attempt's own.
Result<Arguments> parse_attempt(std::string_view text);

}  // namespace berm::cli
