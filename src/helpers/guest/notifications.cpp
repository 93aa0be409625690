#include "helpers/guest/notifications.hpp"

#include <netinet/in.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "helpers/guest/caller.hpp"
#include "helpers/guest/fast_lane.hpp"
#include "helpers/guest/renames.hpp"

namespace berm::guest {

bool is_exec(const seccomp_notif& request) {
    return request.data.nr == SYS_execve || request.data.nr == SYS_execveat;
}

bool is_rename(const seccomp_notif& request) {
    return !is_exec(request) && !contains(std::array{SYS_bind, SYS_rt_sigaction, SYS_ptrace}, request.data.nr);
}

void respond(const Fd& listener, const seccomp_notif& request, int error) {
    seccomp_notif_resp response{.id = request.id, .error = -error};
    if (error == 0) response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_SEND, &response);
}

// The project's server on 0.0.0.0:443 would clash with the guest's listeners for allowed hosts. If both may share the
// port, the kernel gives each connection to the closer match.
void Notifications::share_port(const seccomp_notif& request) {
    sockaddr_in6 address{};
    const auto size = std::min<std::size_t>(sizeof address, request.data.args[2]);
    if (!read_memory(static_cast<pid_t>(request.pid), request.data.args[1], {reinterpret_cast<char*>(&address), size}))
        return;
    // An IPv4 address lies where IPv6 has its flow label.
    const bool is_wildcard = address.sin6_family == AF_INET
                                 ? address.sin6_flowinfo == 0
                                 : address.sin6_family == AF_INET6 && IN6_IS_ADDR_UNSPECIFIED(&address.sin6_addr);
    if (!is_wildcard || !needs_port_(Port{ntohs(address.sin6_port)})) return;

    const auto socket = copy_descriptor(static_cast<pid_t>(request.pid), static_cast<int>(request.data.args[0]));
    const int on = 1;
    setsockopt(socket.get(), SOL_SOCKET, SO_REUSEPORT, &on, sizeof on);
}

void Notifications::dispatch(const Served& served, const seccomp_notif& request) {
    if (is_exec(request)) {
        commands_.consider(served.listener, request, served.typed_command);
    } else if (request.data.nr == SYS_bind) {
        share_port(request);
        respond(served.listener, request, 0);
    } else if (request.data.nr == SYS_rt_sigaction) {
        if (Restarter::is_needed_after(request)) Restarter::adopt(static_cast<pid_t>(request.pid));
        respond(served.listener, request, 0);
    } else if (request.data.nr == SYS_ptrace) {
        restarter_.hand_over(served.listener, request);
    } else {
        answer_rename(served.listener, request);
    }
}

bool Notifications::answer_one(Served& served) {
    // A task that starts only a few programs is better off without the thread.
    constexpr std::size_t busy = 32;
    if ((served.watch->happened & POLLIN) == 0) return false;
    seccomp_notif request{};
    if (ioctl(served.listener.get(), SECCOMP_IOCTL_NOTIF_RECV, &request) == 0) dispatch(served, request);
    // Older kernels never end a wait for a request, so only the session that lasts as long as the guest gets one.
    if (++served.answered == busy && served.is_main) speed_up(served);
    return true;
}

void Notifications::speed_up(Served& served) {
    served.slow_requests = open_fast_lane(served.listener, commands_.rules()).value_or(Fd());
    if (!served.slow_requests) return;
    served.watch = loop_.watch(served.slow_requests.get(), POLLIN, [this, &served] {
        seccomp_notif request{};
        if (recv(served.slow_requests.get(), &request, sizeof request, 0) == sizeof request) dispatch(served, request);
    });
}

void Notifications::answer(Fd listener, const protocol::Spawn& spawn) {
    // From Linux 6.6, this hands the caller's core straight to the guest. Until the guest has taken a request, a signal
    // can still interrupt it.
    ioctl(listener.get(), SECCOMP_IOW(4, __u64), 1UL);
    const int key = listener.get();
    auto watch = loop_.watch(key, POLLIN, [this, key] {
        if (!answer_one(served_.at(key))) served_.erase(key);
    });
    served_[key] = {std::move(listener), std::move(watch), spawn.command, spawn.session == protocol::SessionId::main};
}

}  // namespace berm::guest
