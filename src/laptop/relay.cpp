#include "laptop/relay.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/system.hpp"
#include "protocol/rig_messages.hpp"

namespace berm::laptop {
namespace {

constexpr std::size_t most_waiting = 256 * 1024;
constexpr int ssh_failed = 255;

// ssh stays in berm's process group, where it may ask for a password, so it gets the keyboard's signals too. Those are
// for the task. ssh would catch a signal that is only ignored, but leaves a blocked one blocked.
void block_terminal_signals() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int signal : {SIGINT, SIGQUIT, SIGTSTP, SIGHUP}) sigaddset(&signals, signal);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
}

// A beat must fall between two frames.
void move_whole_frames(std::string& from, std::string& to) {
    std::size_t whole = 0;
    for (std::uint32_t length = 0; from.size() - whole >= sizeof length; whole += sizeof length + length) {
        std::memcpy(&length, &from[whole], sizeof length);
        if (from.size() - whole - sizeof length < length) break;
    }
    to.append(from, 0, whole);
    from.erase(0, whole);
}

// Returns once ssh or berm has ended.
void pass_frames(Fd frames, const Fd& ssh) {
    std::string partial;
    std::string waiting;
    while (frames || !waiting.empty()) {
        const short reads = waiting.size() < most_waiting ? POLLIN : 0;
        const short writes = waiting.empty() ? 0 : POLLOUT;
        // ssh writes nothing there, so the socket is readable only once it is closed.
        std::array<pollfd, 2> watched{{{frames.get(), reads, 0}, {ssh.get(), static_cast<short>(writes | POLLIN), 0}}};
        const int ready = os::wait_for_any(watched, static_cast<int>(protocol::beat_interval.count()));
        if ((ready == 0 && !frames) || (watched[1].revents & ~POLLOUT) != 0) return;
        if (ready == 0 && waiting.empty()) protocol::encode(protocol::ToRig(protocol::Beat{}), waiting);
        if (watched[0].revents != 0) {
            const auto bytes = read_some(frames.get()).value_or("");
            if (bytes.empty()) frames.close();
            partial += bytes;
            move_whole_frames(partial, waiting);
        }
        const auto written = waiting.empty() ? 0 : write(ssh.get(), waiting.data(), waiting.size());
        if (written < 0 && errno != EAGAIN && errno != EINTR) return;
        waiting.erase(0, std::max<ssize_t>(written, 0));
    }
}

// ssh has a moment to deliver the last frames. SIGTERM lets it put the terminal right, if it was asking for a password.
int end_ssh(Child ssh) {
    constexpr int looks = 100;
    for (int look = 0; look < looks; ++look) {
        if (int status = 0; waitpid(ssh.pid(), &status, WNOHANG) > 0) {
            ssh.release();
            return shell_status(status);
        }
        poll(nullptr, 0, 10);
    }
    kill(ssh.pid(), SIGTERM);
    return ssh.wait();
}

Result<int> relay(const Invocation& invocation, Fd frames, Fd output, Fd& errors) {
    block_terminal_signals();
    close_all_except({frames.get(), output.get(), errors.get()});
    // Whoever reads berm's output must not wait for this process.
    const auto null = TRY(open_file("/dev/null", O_RDWR));
    for (int number = 0; number < 3; ++number) dup2(null.get(), number);
    auto [ours, theirs] = TRY(make_socket_pair());
    TRY(set_nonblocking(ours));
    auto ssh = TRY(Child::spawn(invocation, theirs.get(), output.get(), errors.get()));
    for (auto* end : {&theirs, &output, &errors}) end->close();
    pass_frames(std::move(frames), ours);
    ours.close();
    return end_ssh(std::move(ssh));
}

}  // namespace

int relay_to_ssh(const Invocation& ssh, Fd frames, Fd output, Fd errors) {
    const auto status = relay(ssh, std::move(frames), std::move(output), errors);
    if (!status) best_effort(write_all(errors.get(), status.error().message + "\n"));
    return status.value_or(ssh_failed);
}

}  // namespace berm::laptop
