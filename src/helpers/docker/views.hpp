#pragma once

// The engine's answers as a task sees them: with its own names and ports, and without the host's paths and settings.

#include "helpers/docker/container.hpp"

namespace berm::docker {

Json view_of_engine(const Json& info);
Json view_of_image(const Json& image);
// `networks` is what TaskNetworks says of the container.
Json view_of_container(const Json& inspected, const Container& container, const std::string& owner,
                       const boost::json::object& networks);
Json view_in_list(const Json& listed, const Container& container, const std::string& owner,
                  const boost::json::object& networks);

}  // namespace berm::docker
