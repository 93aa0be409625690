#pragma once

#include "base/fields.hpp"
#include "rules/network.hpp"

// What the container tiers and the filtered Docker socket add.
namespace berm::protocol {

// What an engine cannot be told to do, so that its guest does it before anything else.
struct FirstSteps {
    bool in_container = false;
    bool in_pod = false;
    std::uint32_t umask = 0;
    // The engine has one user, 0. The guest gives the loopback its addresses, becomes this user in a namespace of its
    // own, and gives up the two capabilities that this took.
    bool maps_user = false;
    std::uint32_t uid = 0;
    std::uint32_t gid = 0;
    Strings addresses;
    BERM_FIELDS(in_container, in_pod, umask, maps_user, uid, gid, addresses)
};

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
    BERM_FIELDS(socket, owner, guest_program, runtime, memory, pids, millicores, rules)
};
// From berm-docker to the guest, for its loopback. Opening is answered in kind, with what came of it.
struct ContainerPort {
    Port port{};
    bool is_open = false;
    BERM_FIELDS(port, is_open)
};

}  // namespace berm::protocol
