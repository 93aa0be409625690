#pragma once

// Serves the system calls that seccomp reports to the guest: execs, renames, binds, connects and a few more. The guest
// only prepares the way for a call; the kernel then makes it, with the caller's own rights.

#include <linux/seccomp.h>
#include <netinet/in.h>

#include <map>

#include "base/loop.hpp"
#include "base/units.hpp"
#include "helpers/guest/commands.hpp"
#include "helpers/guest/port_watch.hpp"
#include "helpers/guest/restarter.hpp"

namespace berm::guest {

// Lets a waiting system call go on, or with an error, fails it.
void respond(const Fd& listener, const seccomp_notif& request, int error);
// The start of the address that a bind or a connect names.
std::optional<sockaddr_in6> read_socket_address(const seccomp_notif& request);

class Notifications {
public:
    Notifications(Loop& loop, Commands& commands, Restarter& restarter, PortWatch& ports,
                  std::function<bool(Port)> needs_port)
        : loop_(loop), commands_(commands), restarter_(restarter), ports_(ports), needs_port_(std::move(needs_port)) {}

    // Serves a listener until the last process that uses it is gone.
    void answer(Fd listener, const protocol::Spawn& spawn);

private:
    struct Served {
        Fd listener;
        Loop::Watch watch;
        Strings typed_command;
        bool is_main = false;
        std::size_t answered = 0;
        Fd slow_requests;  // what the fast lane passes on, once there is one
    };
    // False once no process uses the listener.
    bool answer_one(Served& served);
    void dispatch(const Served& served, const seccomp_notif& request);
    void speed_up(Served& served);
    void share_port(const seccomp_notif& request);

    Loop& loop_;
    Commands& commands_;
    Restarter& restarter_;
    PortWatch& ports_;
    std::function<bool(Port)> needs_port_;
    std::map<int, Served> served_;
};

// An unprivileged overlay refuses to rename a folder that has anything in a lower layer. So a rename waits here while
// such a folder is lifted, in place, into the throwaway layer.
void answer_rename(const Fd& listener, const seccomp_notif& request);

}  // namespace berm::guest
