#pragma once

// What a guest and its supervisor say to each other where a task has the services of a Compose file beside it.

#include "base/text.hpp"
#include "base/units.hpp"

namespace berm::protocol {

// A sandbox's place among a task and its services.
struct Company {
    bool has_peers = false;
    bool is_reached = false;  // so the guest reports its servers
    bool is_service = false;
    std::uint32_t idle_milliseconds = 0;  // a service that does no work for this long is taken to have started
    bool has_check = false;               // of its health
    std::string watched_folder;  // where a service beside setup has the project. Each Stop is answered by FilesRead
    Strings folders;             // to be made in /run, where the image has them
};

// The guest listens for the peer on just these ports. A peer whose first name is "localhost" is the sandbox itself.
struct Peer {
    Strings names;
    std::vector<Port> ports;
};
// A connection to a peer has this, and then the peer's first name, as its host. No host name can begin so.
constexpr std::string_view peer_mark = "peer:";

// Every sandbox but Docker's has this address beside 127.0.0.1. Servers take a client from there for a stranger.
constexpr const char* outward_address = "192.0.0.8";

constexpr std::size_t most_peer_ports = 128;
struct Listening {  // whenever it changes, and before a command's end
    std::vector<Port> ports;
    bool is_open = false;  // a server has listened on more than localhost, or the sandbox has been idle

    bool operator==(const Listening&) const = default;
};

// For the task to read.
constexpr const char* service_logs = "/tmp/berm-services";
struct ServiceOutput {
    std::string service;
    std::string bytes;
};

}  // namespace berm::protocol
