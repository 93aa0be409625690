#pragma once

#include "base/files.hpp"

// The project's part of what a setup command left.
namespace berm {

// Where a stack of layers, topmost first, holds a path. It follows no link.
std::optional<Path> find_in_layers(const std::vector<Path>& layers, const Path& path);

// Turns the `project` folder that a tier kept into the layer's `files`, without anything that `source` has.
Result<> keep_untracked(const Path& layer, const std::vector<Path>& source);
// The highest paths of those files.
std::vector<Path> roots_of_setup(const Path& layer);
// Whether the files, laid over `source`, would hide any of it.
bool would_shadow(const std::vector<Path>& roots, const std::vector<Path>& source);

}  // namespace berm
