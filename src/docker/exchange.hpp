#pragma once

#include "docker/fleet.hpp"

namespace berm::docker {

// Answers the one request that a connection of the task's carries.
void serve_request(Fleet& fleet, gateway::Channel& task);

}  // namespace berm::docker
