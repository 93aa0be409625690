#pragma once

#include "helpers/docker/task_containers.hpp"

namespace berm::docker {

// Answers the one request that a connection of the task's carries.
void serve_request(TaskContainers& containers, gateway::Channel& task);

}  // namespace berm::docker
