#pragma once

#include "base/fd.hpp"
#include "base/units.hpp"

namespace berm::unpack {

// Lays a tar archive, compressed or not, over a folder as a layer of an image. Every path and link is resolved as if
// that folder were the root. Owners, devices, extended attributes and setuid bits are left out. Returns what it took.
Result<Bytes> extract(int archive, const Fd& root, Bytes most);

}  // namespace berm::unpack
