#pragma once

// The hosts that a sandbox may download from while it makes an image.

#include "settings/settings.hpp"

namespace berm {

// The public registries and makers of tools, the hosts that the user allows, and the host of each URL in
// `trusted_text`.
Options downloads_for_images(const Settings& users, std::string_view trusted_text);

}  // namespace berm
