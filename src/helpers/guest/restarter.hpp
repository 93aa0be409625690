#pragma once

#include <linux/seccomp.h>

#include <map>

#include "base/fd.hpp"

namespace berm::guest {

// Keeps EINTR from a rename. Until the guest has taken a reported call, a signal handler without SA_RESTART cuts it
// short, and programs do not expect that of a rename. So the guest traces a process that installs such a handler, sees
// each of its signals first, and has the kernel make the call again. Other processes are never traced.
class Restarter {
public:
    // Whether this rt_sigaction calls for that. Any thread may ask; the rest is for the guest's main thread.
    static bool is_needed_after(const seccomp_notif& request);
    // Until it starts another program.
    static void adopt(pid_t thread);

    // A thread can have one tracer, so this lets go of it for a debugger, and then answers that ptrace call.
    void hand_over(const Fd& listener, const seccomp_notif& request);
    // For each status that waitpid gives. True if it was a stop for the tracer alone.
    bool take(pid_t thread, int status);

private:
    struct Debugger {
        Fd listener;  // none if it has had its answer
        seccomp_notif request;
    };
    std::map<pid_t, Debugger> awaited_;  // by the thread that it wants
};

}  // namespace berm::guest
