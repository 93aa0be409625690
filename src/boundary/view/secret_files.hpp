#pragma once

#include "base/path.hpp"

namespace berm {

bool is_env_file(const Path& path);

// By its name alone. Some such names also need a look inside.
bool has_secret_name(const Path& path);

// By its name, or by how it begins.
bool looks_secret(const Path& file);

}  // namespace berm
