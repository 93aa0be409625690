#include "boundary/helper/helper.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/console.hpp"
#include "base/files.hpp"

namespace berm {

Result<std::pair<HelperProcess, Fd>> HelperProcess::start(const std::string& name, const std::vector<int>& passed) {
    const auto program = TRY(find_own_program(name));
    auto streams = TRY(make_socket_pair());
    const auto null = TRY(open_file("/dev/null", O_WRONLY));
    auto child = TRY(Child::spawn({{program.str(), "serve"}, {}, "/"}, streams.second.get(),
                                  passed.empty() ? null.get() : passed.front(), null.get(),
                                  {passed.begin() + (passed.empty() ? 0 : 1), passed.end()}));
    // Unlike a process id, a pidfd still names the helper in a fork that is not the helper's parent.
    auto handle = TRY(own(syscall(SYS_pidfd_open, child.pid(), 0), "watch", name));
    child.release();
    return std::pair{HelperProcess(std::move(handle)), std::move(streams.first)};
}

HelperProcess::~HelperProcess() {
    if (!handle_) return;
    if (is_owned_) kill();
    siginfo_t ending{};
    waitid(P_PIDFD, handle_.get(), &ending, WEXITED | WNOHANG);
}

void HelperProcess::kill() const {
    constexpr int patience_ms = 5000;
    syscall(SYS_pidfd_send_signal, handle_.get(), SIGKILL, nullptr, 0);
    wait_for(handle_.get(), POLLIN, patience_ms);
}

Fd take_helpers_stream(std::span<char*> arguments, int passed) {
    close_range(STDERR_FILENO + std::max(passed, 1), ~0U, 0);
    auto stream = duplicate(STDIN_FILENO);
    if (arguments.size() != 2 || std::string_view(arguments[1]) != "serve" || !stream) {
        say(fmt::format("{} is started by berm. Try `berm --help`", Path(arguments.front()).name()));
        std::_Exit(2);
    }
    best_effort(std::signal(SIGPIPE, SIG_IGN));
    // Out of reach of Ctrl-C, and of the user's terminal.
    setsid();
    return std::move(*stream);
}

}  // namespace berm
