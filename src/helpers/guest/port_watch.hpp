#pragma once

// Tells the host which ports the task serves, and which ports of localhost it tried where nothing listens.

#include <linux/seccomp.h>

#include <set>

#include "protocol/guest_messages.hpp"

namespace berm::guest {

// The port, if this connect is to localhost and no server has been seen there. It may be called off the main thread.
std::optional<Port> doubtful_port_of(const seccomp_notif& request);

class PortWatch {
public:
    // `is_guests` tells the ports on which the guest itself listens.
    PortWatch(Loop& loop, protocol::HostLink& host, std::function<bool(Port)> is_guests)
        : loop_(loop), host_(host), is_guests_(std::move(is_guests)) {}

    void start();
    // Before the kernel makes the call.
    void note_connect(const seccomp_notif& request);
    void report();

private:
    std::set<Port> look();
    void tick();

    Loop& loop_;
    protocol::HostLink& host_;
    std::function<bool(Port)> is_guests_;
    Loop::Watch timer_;
    std::set<Port> served_before_;  // at the last tick
    std::size_t looks_ = 0;         // since the last tick
    protocol::PortsInside known_;
    protocol::PortsInside reported_;
};

}  // namespace berm::guest
