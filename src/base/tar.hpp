#pragma once

#include "base/files.hpp"
#include "base/host.hpp"

namespace berm {

// As ustar, with no times, so that the same files give the same bytes. A path has under 100 bytes, and a mode with
// S_IFDIR makes a folder.
std::string tar_of(const std::vector<PlannedFile>& files, const Identity& owner = {.uid = 0, .gid = 0});

}  // namespace berm
