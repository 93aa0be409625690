#include "helpers/guest/fast_lane.hpp"

#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <set>
#include <thread>

#include "command_rules/conditions.hpp"
#include "helpers/guest/caller.hpp"
#include "helpers/guest/notifications.hpp"
#include "helpers/guest/renames.hpp"

namespace berm::guest {
namespace {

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
        const auto ruling = judge_.judge(exec, [](const std::string& /*topic*/) { return false; });
        // These folders are read-only, so the path will lead to the same program next time.
        const bool is_fixed =
            (Path("/usr").contains(exec.path) || Path("/bin").contains(exec.path)) && exec.path.normal() == exec.path;
        if (ruling.is_always_allowed && is_fixed && harmless_.size() < most_remembered) harmless_.insert(exec.path);
        return ruling.answer == Answer::allow && ruling.covers.empty();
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

[[noreturn]] void serve_listener(const Fd& listener, const Fd& others, const CommandRules& rules) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, nullptr);
    Screener screener(rules);
    while (true) {
        seccomp_notif request{};
        if (ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_RECV, &request) != 0) {
            usleep(100);  // its caller was interrupted, or the last process is gone
        } else if (is_exec(request) ? screener.is_plainly_allowed(request)
                                    : request.data.nr == SYS_rt_sigaction && !Restarter::is_needed_after(request)) {
            respond(listener, request, 0);
        } else if (is_rename(request)) {
            answer_rename(listener, request);
        } else if (send(others.get(), &request, sizeof request, 0) < 0) {
            respond(listener, request, EPERM);
        }
    }
}

}  // namespace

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

}  // namespace berm::guest
