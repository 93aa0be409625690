#pragma once

#include "settings/configuration.hpp"
#include "task/store/project.hpp"

namespace berm {

enum class Freshness : std::uint8_t { cached, afresh };

// The image that a configuration names, if it names one, with its packages. It is fetched or built unless it is cached.
Result<std::optional<Image>> ensure_image(const Project& project, const Repository& repository,
                                          const Configuration& configuration, const Tier& tier,
                                          Freshness freshness = Freshness::cached);

}  // namespace berm
