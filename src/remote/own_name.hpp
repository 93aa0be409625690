#pragma once

// The random names by which a laptop and a rig know each other. Host names change.

#include "base/path.hpp"
#include "base/result.hpp"

namespace berm::remote {

// The name in that file, which the first call makes. It has so many bytes, in hex.
Result<std::string> own_name(const Path& file, std::size_t bytes);

}  // namespace berm::remote
