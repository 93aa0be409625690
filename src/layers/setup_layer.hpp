#pragma once

// The project's part of what a setup command left: making a layer of it, and telling when that layer is stale.

#include "base/files.hpp"
#include "git/history.hpp"

namespace berm {

// Where setup ran in a copy of the project, this file is newer than all that was copied.
constexpr const char* copy_mark = "copied";

// Where a stack of layers, topmost first, holds a path. No link is followed.
std::optional<Path> find_in_layers(const std::vector<Path>& layers, const Path& path);

// Turns the `project` folder that a tier kept into the layer's `files`, without anything that `source` has.
Result<> keep_untracked(const Path& layer, const std::vector<Path>& source);
// The highest paths in the layer's `files`.
std::vector<Path> roots_of_setup(const Path& layer);
// Whether setup's files, laid over `source`, would hide any of it.
bool would_shadow(const std::vector<Path>& roots, const std::vector<Path>& source);

Result<> note_files_read(const Path& layer, const Strings& paths);
Result<> note_source(const Path& layer, const Repository& repository, const ObjectId& commit);

// A task can build again for itself. A clean room must not run what setup built from other files.
enum class SetupFor : std::uint8_t { work, verdict };

// Whether setup might leave something else on this commit than it did on the layer's source. For work, that takes a
// change in a file that it opened or a folder that it listed. Nothing shows that it tested for a path or a mode, so for
// a verdict only edits to unread files leave the layer good.
bool is_stale_for(const Path& layer, const Repository& repository, const ObjectId& commit, SetupFor use);
// Takes the roots that `is_unwanted` picks out of the layer, and returns them.
Result<std::vector<Path>> drop_roots(const Path& layer, const std::function<bool(const Path&, bool)>& is_unwanted);

}  // namespace berm
