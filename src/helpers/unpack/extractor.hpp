#pragma once

// Lays a tar archive, compressed or not, over a folder as a layer of an image.

#include "base/fd.hpp"
#include "base/units.hpp"

namespace berm::unpack {

// Every path and link is resolved as if `root` were the root. Owners, devices, extended attributes and setuid bits are
// left out. Returns the bytes that the layer takes up.
Result<Bytes> extract(int archive, const Fd& root, Bytes most);

}  // namespace berm::unpack
