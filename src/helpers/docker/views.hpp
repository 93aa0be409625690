#pragma once

// The engine's answers as a task sees them: with its own names and ports, and without the host's paths and settings.

#include "helpers/docker/task_containers.hpp"

namespace berm::docker {

Json view_of_engine(const Json& info);
Json view_of_image(const Json& image);
Json view_of_container(const Json& inspected, const Container& container, const std::string& owner);
Json view_in_list(const Json& listed, const Container& container, const std::string& owner);
// Clients look for the default network before they make a container.
Json view_of_networks();
Json view_of_volume(const std::string& name);

}  // namespace berm::docker
