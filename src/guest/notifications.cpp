#include "guest/notifications.hpp"

#include <netinet/in.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/files.hpp"
#include "guest/renames.hpp"

namespace berm::guest {

void respond(const Fd& listener, const seccomp_notif& request, int error) {
    seccomp_notif_resp response{.id = request.id, .error = -error};
    if (error == 0) response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_SEND, &response);
}

// The project's server on 0.0.0.0:443 would clash with the guest's listeners for allowed hosts. If both may share the
// port, the kernel gives each connection to the closer match.
void Notifications::share_port(const seccomp_notif& request) {
    sockaddr_in6 address{};
    const iovec ours{&address, std::min<std::size_t>(sizeof address, request.data.args[2])};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it is the caller's address
    const iovec theirs{reinterpret_cast<void*>(request.data.args[1]), ours.iov_len};
    if (process_vm_readv(static_cast<pid_t>(request.pid), &ours, 1, &theirs, 1, 0) < 0) return;
    // An IPv4 address lies where IPv6 has its flow label.
    const bool is_wildcard = address.sin6_family == AF_INET
                                 ? address.sin6_flowinfo == 0
                                 : address.sin6_family == AF_INET6 && IN6_IS_ADDR_UNSPECIFIED(&address.sin6_addr);
    if (!is_wildcard || !needs_port_(Port{ntohs(address.sin6_port)})) return;

    const auto status = contents_of(fmt::format("/proc/{}/status", request.pid));
    const Fd caller(static_cast<int>(syscall(SYS_pidfd_open, parse_unsigned(field_of(status, "Tgid")).value_or(0), 0)));
    const Fd socket(
        static_cast<int>(syscall(SYS_pidfd_getfd, caller.get(), static_cast<int>(request.data.args[0]), 0)));
    const int on = 1;
    setsockopt(socket.get(), SOL_SOCKET, SO_REUSEPORT, &on, sizeof on);
}

bool Notifications::answer_one(const Fd& listener) {
    pollfd state{listener.get(), POLLIN, 0};
    if (poll(&state, 1, 0) <= 0) return true;
    if ((state.revents & POLLIN) == 0) return false;
    seccomp_notif request{};
    if (ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_RECV, &request) != 0) return true;
    if (request.data.nr == SYS_bind) {
        share_port(request);
        respond(listener, request, 0);
    } else {
        answer_rename(listener, request);
    }
    return true;
}

void Notifications::answer(Fd listener) {
    // From Linux 6.6, this hands the caller's core straight to the guest. Until the guest has taken a request, a signal
    // can still interrupt it.
    ioctl(listener.get(), SECCOMP_IOW(4, __u64), 1UL);
    const int key = listener.get();
    auto watch = loop_.watch(key, POLLIN, [this, key] {
        if (!answer_one(served_.at(key).listener)) served_.erase(key);
    });
    served_[key] = {std::move(listener), std::move(watch)};
}

}  // namespace berm::guest
