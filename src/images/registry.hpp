#pragma once

#include "base/address.hpp"
#include "base/image_name.hpp"

namespace berm::images {

enum class Logins : std::uint8_t { users, none };

// A registry on the loopback is the user's own, and there for such images.
bool may_serve_strangers_image(const IpAddress& address);

// Into a new OCI layout, by skopeo. An image that says it is over `most` is refused before any layer is fetched.
Result<> download(const ImageName& name, Logins logins, const Path& layout, Bytes most);

}  // namespace berm::images
