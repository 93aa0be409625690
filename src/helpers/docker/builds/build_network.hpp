#pragma once

// A build's way out: each connection of a step goes to the task's gateway, which judges it as one of the task's own.

#include "helpers/docker/task_networks.hpp"

namespace berm::docker {

class BuildNetwork {
public:
    static Result<std::unique_ptr<BuildNetwork>> open(TaskEngine& engine, TaskNetworks& networks);
    BuildNetwork(const Engine& engine, TaskNetworks& networks, std::string holder);
    BuildNetwork(const BuildNetwork&) = delete;
    BuildNetwork& operator=(const BuildNetwork&) = delete;
    ~BuildNetwork() { networks_.release(holder_); }

    [[nodiscard]] const std::string& holder() const { return holder_; }

private:
    TaskNetworks& networks_;
    std::string holder_;
};

}  // namespace berm::docker
