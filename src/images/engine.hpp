#pragma once

// Finds and saves the images that Docker or Podman holds, through their own programs.

#include "base/path.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace berm::images {

struct HeldImage {
    Path engine;
    std::string id;
};

// Leaves out a Podman that has never been used, since asking it would set it up.
Strings engines_in_use();
// Finds an image in the first of `engines` that has it.
Result<HeldImage> find_held(const std::string& name, const Strings& engines);
Result<> save_image(const HeldImage& image, const Path& file, Bytes most);

}  // namespace berm::images
