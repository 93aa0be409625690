#pragma once

// Reads a devcontainer.json, and leaves out whatever in it would open the host.

#include "protocol/documents.hpp"

namespace berm {

Result<Devcontainer> parse_devcontainer(std::string_view text, const Path& file, const Path& project);

}  // namespace berm
