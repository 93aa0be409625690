#pragma once

#include "base/path.hpp"
#include "base/units.hpp"
#include "protocol/documents.hpp"

// The images that Docker or Podman holds, through their own programs.
namespace berm::images {

struct HeldImage {
    Path engine;
    std::string id;
};

// Asking a Podman that has never been used would set it up.
Strings engines_in_use();
// In the first of these engines that has it.
Result<HeldImage> find_held(const std::string& name, const Strings& engines);
Result<HeldImage> build_image(const ImageBuild& build, const Path& scratch);
Result<> save_image(const HeldImage& image, const Path& file, Bytes most);

}  // namespace berm::images
