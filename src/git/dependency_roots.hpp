#pragma once

// Tells a checkout's installed dependencies from its other ignored files.

#include <array>
#include <optional>

#include "base/path.hpp"

namespace berm {

// At the top of a dependency folder, these hold credentials for a registry.
inline constexpr std::array credential_names{".env", ".npmrc", "pip.conf", "auth.json"};

// The folder or file of dependencies that an ignored path is, or belongs to.
std::optional<Path> dependency_root(const Path& project, const Path& path);

}  // namespace berm
