#pragma once

// Read-only block images of a layout's volumes, for a monitor or a kernel that has no shares.

#include "layers/layer_store.hpp"
#include "tiers/vm/layout.hpp"

namespace berm::vm {

struct Images {
    std::vector<Path> files;
    std::vector<Path> missed_mounts;
    Fd lease;  // the images stay while this is held
};

// Holds the images, and the saved machines.
LayerStore image_store(const Path& data);

// Finds or makes the images. An image that is not cached goes into `state`, and is left out if `state` is empty.
Result<Images> ensure_images(const Plan& plan, const Layout& layout, const Path& state);
// Makes the image of one volume in `file`, without the cache.
Result<> make_image(const Layout& layout, const Volume& volume, const Identity& user, const Path& file);
// Returns how many images were removed.
std::size_t prune_images(const Path& data, bool all);

}  // namespace berm::vm
