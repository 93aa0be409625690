#pragma once

// Answers the one request of Docker's API that a connection from the task carries.

#include "helpers/docker/task_containers.hpp"

namespace berm::docker {

void serve_request(TaskContainers& containers, gateway::Channel& task);

}  // namespace berm::docker
