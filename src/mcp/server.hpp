#pragma once

// `berm mcp`: a Model Context Protocol server on standard input and output.

#include "task/store/project.hpp"

namespace berm::mcp {

// Returns once standard input is closed. Every task gets `options`.
Result<> serve(const Project& project, const Options& options, std::string_view version);

}  // namespace berm::mcp
