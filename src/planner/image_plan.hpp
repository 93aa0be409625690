#pragma once

// How an image becomes a sandbox's system.

#include "boundary/plan.hpp"

namespace berm {

// The image's top folders and files, each copy-on-write. `mounted` are the sandbox's own places.
std::vector<Share> shares_of(const Image& image, const std::vector<Path>& mounted);

// These follow the image's own links, none of which leads out of it.
bool has_file(const Image& image, const Path& path);
std::string start_of_file_in(const Image& image, const Path& file);

}  // namespace berm
