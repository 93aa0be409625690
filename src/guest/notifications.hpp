#pragma once

#include <linux/seccomp.h>

#include <map>

#include "base/loop.hpp"
#include "rules/units.hpp"

namespace berm::guest {

// Lets a waiting system call go on, or with an error, fails it.
void respond(const Fd& listener, const seccomp_notif& request, int error);

// Serves the listeners from report_calls. The guest only prepares the way for a call. The kernel then makes it, with
// the caller's own rights.
class Notifications {
public:
    Notifications(Loop& loop, std::function<bool(Port)> needs_port) : loop_(loop), needs_port_(std::move(needs_port)) {}

    // Until its last process is gone.
    void answer(Fd listener);

private:
    struct Served {
        Fd listener;
        Loop::Watch watch;
    };
    // False once no process uses the listener.
    bool answer_one(const Fd& listener);
    void share_port(const seccomp_notif& request);

    Loop& loop_;
    std::function<bool(Port)> needs_port_;
    std::map<int, Served> served_;
};

}  // namespace berm::guest
