#pragma once

// Recognises folders that tools fill and can fill again, and that are therefore nobody's work.

#include "base/path.hpp"
#include "base/text.hpp"

namespace berm {

// Whether a path lies in a folder that its name marks as a cache, such as __pycache__.
bool is_in_cache(const Path& path);
// Whether a folder on disk is a cache, an installed node_modules, or a part of a virtual environment.
bool is_generated(const Path& path);

}  // namespace berm
