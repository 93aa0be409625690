#pragma once

#include "base/fd.hpp"
#include "rules/hosts.hpp"

// The hatch is a socket pair on which connections reach the gateway, each as a descriptor with its destination. A guest
// that shares the host's kernel holds one end itself, so its bytes are never copied through the stream.
namespace berm::protocol {

Result<> pass_through_hatch(const Fd& hatch, const Fd& connection, const Endpoint& destination);

struct Arrival {
    Fd connection;
    Endpoint destination;
};
// The error has the code EPIPE once the other end is closed.
Result<Arrival> take_from_hatch(const Fd& hatch);

}  // namespace berm::protocol
