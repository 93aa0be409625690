#pragma once

#include "layers/import/context.hpp"

// Files that a filter of the user's, such as LFS, must change before they are stored. The collector has no filters.
namespace berm {

// Stores the files that the notes name as filtered, and returns their entries. One whose filter may not run stays
// behind.
Result<std::vector<Change>> store_filtered(const ImportContext& context, const std::vector<protocol::PathNote>& notes);
// The content behind the pointers in the task's commits.
Result<> import_lfs_objects(const ImportContext& context);

}  // namespace berm
