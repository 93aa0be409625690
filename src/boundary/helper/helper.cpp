#include "boundary/helper/helper.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "base/console.hpp"
#include "base/system.hpp"

namespace berm {

Result<std::pair<HelperProcess, Fd>> HelperProcess::start(const std::string& name, const std::vector<int>& passed) {
    const auto program = TRY(find_own_program(name));
    auto streams = TRY(make_socket_pair());
    const auto null = TRY(open_file("/dev/null", O_WRONLY));
    auto child = TRY(Child::spawn({{program.str(), "serve"}, {}, "/"}, streams.second.get(),
                                  passed.empty() ? null.get() : passed.front(), null.get(),
                                  {passed.begin() + (passed.empty() ? 0 : 1), passed.end()}));
    auto handle = TRY(os::handle_of(child.pid(), name));
    return std::pair{HelperProcess(child.release(), std::move(handle)), std::move(streams.first)};
}

HelperProcess::~HelperProcess() {
    if (pid_ == 0) return;
    if (is_owned_) kill();
    os::reap_if_ended(pid_, handle_);
}

void HelperProcess::kill() const {
    if (pid_ != 0) os::kill_and_await(pid_, handle_);
}

Fd take_helpers_stream(std::span<char*> arguments, int passed) {
    std::vector<int> kept;
    for (int number = 1; number < passed; ++number) kept.push_back(STDERR_FILENO + number);
    close_all_except(kept);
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
