#pragma once

// `berm mcp` for a rig. The server runs on the laptop, and each tool makes a call of its own. So a task starts from the
// checkout as it is then, its branch comes back, and the server outlives a lost link.

#include "settings/command.hpp"

namespace berm::laptop {

Result<int> serve_mcp(const std::string& rig, const Arguments& arguments);

}  // namespace berm::laptop
