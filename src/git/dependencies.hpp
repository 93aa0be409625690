#pragma once

// Tells a checkout's installed dependencies from its other ignored files.

#include <array>
#include <vector>

#include "base/path.hpp"

namespace berm {

// At the top of a dependency folder, these hold credentials for a registry.
inline constexpr std::array credential_names{".env", ".npmrc", "pip.conf", "auth.json"};

struct Carried {
    Path path;  // what is copied; none of it returns in a result
    Path root;  // the dependency folder that it is, or is an entry of
    bool on_request = false;
};

// Which of the ignored paths are installed dependencies.
std::vector<Carried> find_dependencies(const Path& project, const std::vector<Path>& ignored);

}  // namespace berm
