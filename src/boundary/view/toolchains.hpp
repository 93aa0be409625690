#pragma once

// Chooses which of the user's toolchains and package caches a task sees, without the credential files beside them.

#include "boundary/plan.hpp"

namespace berm {

// `search_path` is the host's PATH. Nothing that holds a `private_paths` entry, or lies in the project, is shown.
std::vector<Share> find_toolchains(const Host& host, const Path& project, const std::vector<Path>& private_paths,
                                   std::string_view search_path);

void hide_credentials(Share& share);

// Adds one more folder of programs, with its installation, under the rules of find_toolchains.
void show_toolchain(Plan& plan, const Host& host, const Path& folder);
// Adds just this folder under those rules. False if they refuse it.
bool show_folder(Plan& plan, const Host& host, const Path& target);

// Whether the path is in a share, or in a folder of the system, to which nothing is ever added.
bool is_shown(const Plan& plan, const Path& path);

// Whether a link may bring this real path, which the user never named: it is no secret, and holds no private folder.
bool may_be_linked(const Plan& plan, const Host& host, const Path& source);
// Shows such a path, and hides the files that look like secrets in up to `most_folders` of it, from the top down.
// Returns the new share. Null if the path is refused, or is shown already.
Share* show_linked(Plan& plan, const Host& host, const Path& source, const Path& target, std::size_t most_folders);

}  // namespace berm
