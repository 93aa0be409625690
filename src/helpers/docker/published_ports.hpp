#pragma once

// The ports of the sandbox's loopback that lead to containers. The guest listens on them.

#include "helpers/docker/bodies.hpp"
#include "helpers/docker/task_engine.hpp"

namespace berm::docker {

// The caller holds one lock over this and the mappings.
class PublishedPorts {
public:
    // Lets go of the lock while the guest answers. Opens all or none.
    Result<> open(std::vector<PortMapping>& mappings, Lock& lock);
    void close(std::vector<PortMapping>& mappings);
    void take_answer(const protocol::ContainerPort& answer);

private:
    bool open_one(Port port, Lock& lock);

    std::condition_variable answered_;
    std::map<Port, std::optional<bool>> ports_;  // with the guest's answer, once it has come
    std::uint16_t tried_ = 0;
};

}  // namespace berm::docker
