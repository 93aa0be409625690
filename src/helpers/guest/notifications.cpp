#include "helpers/guest/notifications.hpp"

#include <netinet/in.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <thread>
#include "boundary/kernel/listeners.hpp"
#include "command_rules/browsers.hpp"
#include "command_rules/conditions.hpp"
#include "command_rules/skipped_hooks.hpp"
#include "helpers/guest/caller.hpp"

namespace berm::guest {
namespace {

bool is_exec(const seccomp_notif& request) {
    return request.data.nr == SYS_execve || request.data.nr == SYS_execveat;
}

bool is_rename(const seccomp_notif& request) {
    return !is_exec(request) &&
           !contains(std::array{SYS_bind, SYS_connect, SYS_rt_sigaction, SYS_ptrace}, request.data.nr);
}

// Finds the execs that the rules allow whatever has been approved, so that the fast lane can answer them.
class Screener {
public:
    explicit Screener(const CommandRules& rules) : judge_(rules) {}

    bool is_plainly_allowed(const seccomp_notif& request) {
        auto words = words_of(request);
        if (words && harmless_.contains(words->path) && has_own_name(*words) &&
            std::ranges::none_of(words->arguments, may_name_forbidden_file))
            return true;
        const auto found = exec_of(request, std::move(words));
        if (!found || !*found) return found.has_value();
        const auto& exec = **found;
        if (is_browser(exec.path)) return false;
        const auto ruling = judge_.judge(exec, [](const std::string& /*topic*/) { return false; });
        // These folders are read-only, so the path will lead to the same program next time.
        const bool is_fixed =
            (Path("/usr").contains(exec.path) || Path("/bin").contains(exec.path)) && exec.path.normal() == exec.path;
        if (ruling.is_always_allowed && is_fixed && harmless_.size() < most_remembered) harmless_.insert(exec.path);
        return ruling.answer == Answer::allow && ruling.covers.empty() && !skips_git_hooks(exec, judge_.rules());
    }

private:
    static constexpr std::size_t most_remembered = 1024;

    static bool has_own_name(const Exec& exec) {
        return !exec.arguments.empty() &&
               (exec.arguments.front() == exec.path.str() || exec.arguments.front() == exec.path.name());
    }

    Judge judge_;
    std::set<Path> harmless_;
};

bool needs_no_help(const seccomp_notif& request, Screener& screener) {
    if (is_exec(request)) return screener.is_plainly_allowed(request);
    if (request.data.nr == SYS_connect) return !doubtful_port_of(request);
    return request.data.nr == SYS_rt_sigaction && !Restarter::is_needed_after(request);
}

[[noreturn]] void serve_listener(const Fd& listener, const Fd& others, const CommandRules& rules) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, nullptr);
    Screener screener(rules);
    while (true) {
        seccomp_notif request{};
        if (ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_RECV, &request) != 0) {
            usleep(100);  // its caller was interrupted, or the last process is gone
        } else if (needs_no_help(request, screener)) {
            respond(listener, request, 0);
        } else if (is_rename(request)) {
            answer_rename(listener, request);
        } else if (send(others.get(), &request, sizeof request, 0) < 0) {
            respond(listener, request, EPERM);
        }
    }
}

// Starts a thread that does nothing but wait on a listener, which spares each exec of a build a turn of the guest's
// loop. It answers what needs no state: renames, and commands that are plainly allowed. Other requests come out of the
// returned socket. The thread lasts as long as the guest.
Result<Fd> open_fast_lane(const Fd& listener, const CommandRules& rules) {
    auto ends = TRY(make_socket_pair(SOCK_SEQPACKET));
    auto own_listener = TRY(duplicate(listener.get()));
    try {
        std::thread([own = std::move(own_listener), others = std::move(ends.second), rules] {
            serve_listener(own, others, rules);
        }).detach();
    } catch (const std::system_error&) {
        return fail("no thread can be started");
    }
    return std::move(ends.first);
}

}  // namespace

void respond(const Fd& listener, const seccomp_notif& request, int error) {
    seccomp_notif_resp response{.id = request.id, .error = -error};
    if (error == 0) response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_SEND, &response);
}

std::optional<sockaddr_in6> read_socket_address(const seccomp_notif& request) {
    sockaddr_in6 address{};
    const auto size = std::min<std::size_t>(sizeof address, request.data.args[2]);
    if (!read_memory(static_cast<pid_t>(request.pid), request.data.args[1], {reinterpret_cast<char*>(&address), size}))
        return std::nullopt;
    return address;
}

// The project's server on 0.0.0.0:443 would clash with the guest's listeners for allowed hosts. If both may share the
// port, the kernel gives each connection to the closer match.
void Notifications::share_port(const seccomp_notif& request) {
    const auto address = read_socket_address(request).value_or(sockaddr_in6{});
    // An IPv4 address lies where IPv6 has its flow label.
    const bool is_wildcard = address.sin6_family == AF_INET
                                 ? address.sin6_flowinfo == 0
                                 : address.sin6_family == AF_INET6 && IN6_IS_ADDR_UNSPECIFIED(&address.sin6_addr);
    const Port port{ntohs(address.sin6_port)};
    if (!is_wildcard || !needs_port_(port)) return;
    // A second server of the task's must still find the port taken.
    const auto is_in_the_way = [&](const IpAddress& other) {
        return other.str() == "0.0.0.0" || (other.str() == "::" && address.sin6_family == AF_INET6);
    };
    if (confine::ports_served_on(is_in_the_way).contains(port)) return;

    const auto socket = copy_descriptor(static_cast<pid_t>(request.pid), static_cast<int>(request.data.args[0]));
    // Datagrams would be dealt out among the sockets that share a port.
    int type = 0;
    socklen_t size = sizeof type;
    if (getsockopt(socket.get(), SOL_SOCKET, SO_TYPE, &type, &size) != 0 || type != SOCK_STREAM) return;
    const int on = 1;
    setsockopt(socket.get(), SOL_SOCKET, SO_REUSEPORT, &on, sizeof on);
}

void Notifications::dispatch(const Served& served, const seccomp_notif& request) {
    if (is_exec(request)) {
        commands_.consider(served.listener, request, served.typed_command);
    } else if (request.data.nr == SYS_bind) {
        share_port(request);
        respond(served.listener, request, 0);
    } else if (request.data.nr == SYS_connect) {
        ports_.note_connect(request);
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
    // Older kernels never end a wait for a request, so only the main session, which ends the guest, gets a thread.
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
