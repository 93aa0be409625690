#pragma once

#include <linux/seccomp.h>

#include <map>

#include "base/loop.hpp"
#include "base/units.hpp"
#include "helpers/guest/commands.hpp"
#include "helpers/guest/restarter.hpp"

namespace berm::guest {

bool is_exec(const seccomp_notif& request);
bool is_rename(const seccomp_notif& request);

// Lets a waiting system call go on, or with an error, fails it.
void respond(const Fd& listener, const seccomp_notif& request, int error);

// Serves the listeners from report_calls. The guest only prepares the way for a call. The kernel then makes it, with
// the caller's own rights.
class Notifications {
public:
    Notifications(Loop& loop, Commands& commands, Restarter& restarter, std::function<bool(Port)> needs_port)
        : loop_(loop), commands_(commands), restarter_(restarter), needs_port_(std::move(needs_port)) {}

    // Until its last process is gone.
    void answer(Fd listener, const protocol::Spawn& spawn);

private:
    struct Served {
        Fd listener;
        Loop::Watch watch;
        Strings typed_command;
        bool is_main = false;
        std::size_t answered = 0;
        Fd slow_requests;  // once it has a fast lane
    };
    // False once no process uses the listener.
    bool answer_one(Served& served);
    void dispatch(const Served& served, const seccomp_notif& request);
    void speed_up(Served& served);
    void share_port(const seccomp_notif& request);

    Loop& loop_;
    Commands& commands_;
    Restarter& restarter_;
    std::function<bool(Port)> needs_port_;
    std::map<int, Served> served_;
};

}  // namespace berm::guest
