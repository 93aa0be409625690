#pragma once

// Finds a path in a stack of layers, topmost first, as an overlay would show it. No link leads to the host.

#include "base/path.hpp"

namespace berm {

// What makes up a path: one file or link, the folders that merge there, or nothing. No link is followed.
std::vector<Path> parts_at(const std::vector<Path>& layers, const Path& path);

// The path with its links followed, as if the layers were the root. The result is relative.
Result<Path> resolved_in(const std::vector<Path>& layers, const Path& path);

}  // namespace berm
