#pragma once

// Chooses which of the user's toolchains and package caches a task sees, without the credential files beside them.

#include "boundary/plan.hpp"

namespace berm {

// `search_path` is the host's PATH. Nothing that holds a `private_paths` entry, or lies in the project, is shown.
std::vector<Share> find_toolchains(const Host& host, const Path& project, const std::vector<Path>& private_paths,
                                   std::string_view search_path);

void hide_credentials(Share& share);

// Adds one more folder, under the rules of find_toolchains.
void show_toolchain(Plan& plan, const Host& host, const Path& folder);

}  // namespace berm
