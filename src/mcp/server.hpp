#pragma once

// `berm mcp`: a Model Context Protocol server on standard input and output.

#include "mcp/machine.hpp"
#include "settings/settings.hpp"

namespace berm::mcp {

// Returns once standard input is closed. Every task gets `options`.
Result<> serve(Machine& machine, const Settings& settings, const Options& options);

}  // namespace berm::mcp
