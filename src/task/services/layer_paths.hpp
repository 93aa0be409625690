#pragma once

// Finds a path in a stack of layers, topmost first, as an overlay would show it. No link leads to the host.

#include "base/path.hpp"

namespace berm::services {

// What makes up a relative path: one file or link, the folders that merge there, or nothing. No link is followed.
std::vector<Path> parts_at(const std::vector<Path>& layers, const Path& path);

// The relative path with its links followed, as if the layers were the root.
Result<Path> resolved_in(const std::vector<Path>& layers, const Path& path);

}  // namespace berm::services
