#pragma once

#include <list>

#include "protocol/streams.hpp"

namespace berm::guest {

// Listens on loopback ports inside the sandbox, and offers each connection to the host.
class Ports {
public:
    Ports(Loop& loop, protocol::Link& host, protocol::Streams& streams) : loop_(loop), host_(host), streams_(streams) {}

    Result<> forward(Port port);
    void accept_waiting();

private:
    struct Listener {
        Fd socket;
        Port port{};
        Loop::Watch watch;
    };
    void keep_listening(Fd socket, Port port);
    // False if none was waiting.
    bool accept_from(const Listener& listener);

    Loop& loop_;
    protocol::Link& host_;
    protocol::Streams& streams_;
    std::list<Listener> listeners_;
    std::uint32_t opened_ = 0;
};

}  // namespace berm::guest
