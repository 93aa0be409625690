#pragma once

// Finds the paths outside a project that its files name: by a link, or as a dependency. It searches for a few marks,
// and parses no file.

#include <functional>

#include "agents/git_hook_files.hpp"
#include "base/files.hpp"

namespace berm::tools {

using agents::NamedPath;

// The paths that a file of this name gives as dependencies, as it spells them. Each is absolute or starts with "..".
Strings dependencies_in(std::string_view file_name, std::string_view text);

// Follows no link, and leaves out what `is_passed_over` names.
std::vector<NamedPath> paths_named_in(const Path& top, const std::function<bool(const Path&)>& is_passed_over);

}  // namespace berm::tools
