#pragma once

// Fetches or builds the image that a configuration names, with its packages, unless it is cached.

#include "task/store/project.hpp"

namespace berm {

enum class Freshness : std::uint8_t { cached, afresh };

// Fetches or builds one image, unless it is cached.
Result<Image> provide_image(const Project& project, const Repository& repository, const Configuration& configuration,
                            const Tier& tier, images::ImageWish wish);

// The task's own image. Nothing where the configuration names no image.
Result<std::optional<Image>> ensure_image(const Project& project, const Repository& repository,
                                          const Configuration& configuration, const Tier& tier,
                                          Freshness freshness = Freshness::cached);

}  // namespace berm
