#pragma once

// The hop between a supervisor and berm-docker, the filter behind --docker.

#include "protocol/gateway_messages.hpp"
#include "protocol/guest_messages.hpp"

namespace berm::protocol {

// The host of a connection for berm-docker. No look-up gives this name.
constexpr const char* engine_api_host = "api.berm-docker";
constexpr const char* container_ports_host = "ports.berm-docker";

struct SetUpDocker {
    std::string socket;
    std::string owner;  // labels the task's containers, and begins their names
    std::string guest_program;
    std::string runtime;
    std::uint64_t memory = 0;
    std::uint32_t pids = 0;
    std::uint32_t millicores = 0;
    NetworkRules rules;
    bool has_own_kernel = false;  // the runtime cannot join another container's network
};
// Asks for the user's login for a registry of images, and is the answer too.
struct ImageLogin {
    std::string registry;
    std::string logins;  // as in Docker's config.json
};

using ToFilter = std::variant<SetUpDocker, NewRules, ContainerPort, ImageLogin>;
using FromFilter = std::variant<Hello, Failed, Ready, Decided, ContainerPort, ImageLogin>;
using FilterLink = Link<ToFilter, FromFilter>;

}  // namespace berm::protocol
