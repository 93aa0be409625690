#pragma once

#include "task/store/project.hpp"

namespace berm::mcp {

// Speaks the Model Context Protocol on standard input and output until that is closed. Every task gets `options`.
Result<> serve(const Project& project, const Options& options, std::string_view version);

}  // namespace berm::mcp
