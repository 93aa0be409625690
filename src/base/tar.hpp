#pragma once

// Writes a small ustar archive in memory. It holds no times, so the same files always give the same bytes.

#include "base/files.hpp"
#include "base/host.hpp"

namespace berm {

// A path must have under 100 bytes. A mode with S_IFDIR makes a folder.
std::string tar_of(const std::vector<PlannedFile>& files, const Identity& owner = {.uid = 0, .gid = 0});

}  // namespace berm
