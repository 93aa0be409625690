#pragma once

// Downloads an image from a registry, with a confined skopeo.

#include "base/address.hpp"
#include "base/image_name.hpp"

namespace berm::images {

enum class Logins : std::uint8_t { users, none };

// Whether an untrusted project's image may come from this address. A registry on the loopback is the user's own.
bool may_serve_strangers_image(const IpAddress& address);

// The user's logins for a registry, and for the mirrors that these settings of skopeo's name, as Docker stores them.
Result<std::string> logins_for(const std::string& registry, const std::string& settings, const Path& home);

// Writes a new OCI layout. An image that says it is over `most` is refused before any layer is fetched.
Result<> download(const ImageName& name, Logins logins, const Path& layout, Bytes most);

// Fetches an https URL with a confined curl, which gets no login. Without `logins`, the host must be public.
Result<> download_file(const std::string& url, Logins logins, const Path& file, Bytes most);

}  // namespace berm::images
