#pragma once

// Builds a Dockerfile with Buildah, in a sandbox behind the gateway.

#include "task/store/project.hpp"

namespace berm {

// Takes the image from the cache unless the Dockerfile, a base or a file that it reads has changed.
Result<Image> provide_built_image(const Project& project, const Repository& repository,
                                  const Configuration& configuration, const Tier& tier, const images::ImageWish& wish);

}  // namespace berm
