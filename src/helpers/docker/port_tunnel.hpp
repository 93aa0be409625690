#pragma once

// No route leads to a task's containers, so a connection to a port travels on the streams of a relay that runs there.

#include "base/units.hpp"
#include "helpers/docker/engine.hpp"

namespace berm::docker {

constexpr const char* relay_path = "/.berm/relay";

// Copies the relay into a container. A mount would put a file of the host's within the task's reach.
Result<> place_relay(const Engine& engine, const std::string& container, const std::string& program);
// Starts the relay with these arguments, and returns its streams.
Result<gateway::Channel> start_relay(const Engine& engine, const std::string& container, const Strings& arguments);

// Where a published port leads.
struct PortPlace {
    std::string container;  // has the relay
    Port port{};
    std::string address;  // empty for a container with only a loopback
};
Result<> tunnel(const Engine& engine, const PortPlace& place, gateway::Channel& task);

// Takes a program's output out of the frames in which an engine sends its streams.
class OutputFrames {
public:
    explicit OutputFrames(bool with_errors = false) : with_errors_(with_errors) {}
    std::string feed(std::string_view bytes);

private:
    bool with_errors_;
    std::string header_;
    std::size_t left_ = 0;
    bool is_output_ = false;
};

}  // namespace berm::docker
