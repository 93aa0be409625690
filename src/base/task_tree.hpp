#pragma once

// Reads and moves a tree of files that a task has shaped and can no longer change. Nothing here follows a link.

#include "base/files.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace berm {

// Opens a folder beneath another, and gives its owner all rights to each on the way.
Result<Fd> open_as_owner(const Fd& top, const Path& folder);

// Moves all that is in one folder of an overlay's upper layer into another, replacing any whiteouts there.
Result<> merge_into_layer(const Fd& from, const Fd& to);

// Gives `to` all that only `from` has, as hard links, keeping whiteouts and opaque folders. `skip` is given paths
// relative to `from`.
Result<> link_missing(const Fd& from, const Fd& to, const std::function<bool(const Path&)>& skip = {});

// Whether a folder has a file with content, a link or a whiteout. Mount points leave only empty folders and files.
bool holds_anything(const Path& path);

// Whether a path lies in a folder that its name marks as a cache, such as __pycache__.
bool is_in_cache(const Path& path);
// Whether a folder on disk is a cache, an installed node_modules, or a part of a virtual environment.
bool is_generated(const Path& path);

}  // namespace berm
