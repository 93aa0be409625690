#pragma once

// Answers the one request of Docker's API that a connection from the task carries.

#include "helpers/docker/task_containers.hpp"

namespace berm::docker {

// All that a task has in the engine.
struct Belongings {
    TaskEngine engine;
    TaskImages images{engine};
    TaskNetworks networks{engine};
    TaskVolumes volumes{engine};
    SharedPaths shared{engine};
    TaskEvents events;
    TaskContainers containers{{engine, images, networks, volumes, shared, events}};
    std::mutex building;  // a build holds its files in memory, so builds take turns
};

void serve_request(Belongings& own, gateway::Channel task);

}  // namespace berm::docker
