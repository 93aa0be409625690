#pragma once

// The gateway socket: a socket pair on which each connection reaches the gateway as a descriptor with its destination.
// A guest that shares the host's kernel holds one end itself, so a connection's bytes never cross the guest's link.

#include "base/fd.hpp"
#include "base/hosts.hpp"

namespace berm::protocol {

Result<> pass_connection(const Fd& gateway_socket, const Fd& connection, const Endpoint& destination);

struct Arrival {
    Fd connection;
    Endpoint destination;
};
// The error has the code EPIPE once the other end is closed.
Result<Arrival> take_connection_from(const Fd& gateway_socket);

}  // namespace berm::protocol
