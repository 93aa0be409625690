#pragma once

// Recognises files that probably hold keys or passwords, so that a task is not shown them unasked.

#include "base/path.hpp"

namespace berm {

bool is_env_file(const Path& path);

// Judges by the name alone, and includes names that are often harmless.
bool has_secret_name(const Path& path);

// Judges by the name and, where that leaves doubt, by how the file begins.
bool looks_secret(const Path& file);

}  // namespace berm
