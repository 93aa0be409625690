#pragma once

#include "workspace/checkout.hpp"

namespace berm {

bool is_env_file(const Path& path);

// By its name alone. Some such names also need a look inside.
bool has_secret_name(const Path& path);

// By its name, or by how it begins.
bool looks_secret(const Path& file);

// Takes the untracked files that look like secrets out of what a snapshot would commit, and returns them.
std::vector<Path> leave_out_secrets(const Path& top, Checkout& checkout);

}  // namespace berm
