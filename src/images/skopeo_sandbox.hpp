#pragma once

// What skopeo gets while it talks to a registry: the network, one folder to write in, and that registry's login.

#include "images/registry.hpp"
#include "images/tools.hpp"

namespace berm::images {

// `folder` takes the image, and skopeo's own files.
Result<ToolSandbox> sandbox_for_skopeo(const Path& skopeo, const std::string& registry, Logins logins,
                                       const Path& folder);

}  // namespace berm::images
