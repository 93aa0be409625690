#pragma once

#include "tiers/vm/layout.hpp"

// Read-only block images of a layout's volumes, for a monitor or a kernel that has no shares.
namespace berm::vm {

struct Images {
    std::vector<Path> files;
    std::vector<Path> missed_mounts;
    Fd lease;  // they stay while this is held
};

// Finds or makes them. One that is not cached goes into `state`, and is left out if that is empty.
Result<Images> ensure_images(const Plan& plan, const Layout& layout, const Path& state);
// The same for one volume that is not cached.
Result<> make_image(const Layout& layout, Volume volume, const Identity& user, const Path& file);
// Returns how many it removed.
std::size_t prune_images(const Path& data, bool all);

}  // namespace berm::vm
