#pragma once

// A container has no network, so a connection to its port travels on the streams of a relay that runs inside it.

#include "base/units.hpp"
#include "helpers/docker/engine.hpp"

namespace berm::docker {

// Copies the relay into a container. A mount would put a file of the host's within the task's reach.
Result<> place_relay(const Engine& engine, const std::string& container, const std::string& program);
Result<> tunnel(const Engine& engine, const std::string& container, Port port, gateway::Channel& task);

// Takes standard output out of the frames in which an engine sends a program's streams.
class OutputFrames {
public:
    std::string feed(std::string_view bytes);

private:
    std::string header_;
    std::size_t left_ = 0;
    bool is_output_ = false;
};

}  // namespace berm::docker
