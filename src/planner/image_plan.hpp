#pragma once

// How an image becomes a sandbox's system.

#include "boundary/plan.hpp"

namespace berm {

// The image's top folders and files, each copy-on-write. `mounted` are the sandbox's own places.
std::vector<Share> shares_of(const Image& image, const std::vector<Path>& mounted);

// These see the layers as an overlay does, and follow no link. They give places on the host, topmost first.
std::vector<Path> folders_at(const Image& image, const Path& path);
std::optional<Path> entry_at(const Image& image, const Path& path);

// Empty where the variable is unset, though PATH always has a value.
std::string value_in_image(const Image& image, std::string_view name);

// Adds the accounts that the setup command made in an image. The plan must have its workspace.
void add_accounts_of_setup(Plan& plan);

// These follow the image's own links, none of which leads out of it.
bool has_file(const Image& image, const Path& path);
std::string start_of_file_in(const Image& image, const Path& file);

}  // namespace berm
