#include "helpers/guest/session.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "base/files.hpp"
#include "base/process.hpp"
#include "boundary/sandbox/guest_confinement.hpp"
#include "helpers/guest/launch.hpp"

namespace berm::guest {
namespace {

using namespace protocol;

void set_window(const Fd& master, WindowSize size) {
    const winsize window{.ws_row = size.rows, .ws_col = size.columns};
    ioctl(master.get(), TIOCSWINSZ, &window);
}

// Returns the command's side.
Result<Fd> set_up_terminal(const Fd& master, const Wiring& wiring) {
    int locked = 0;
    TRY(check(ioctl(master.get(), TIOCSPTLCK, &locked), "unlock a terminal"));
    Fd terminal(ioctl(master.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
    if (unsigned number = 0; !terminal) {  // as under gVisor
        TRY(check(ioctl(master.get(), TIOCGPTN, &number), "open a terminal"));
        terminal = TRY(open_file(fmt::format("/dev/pts/{}", number), O_RDWR));
    }
    termios modes{};
    TRY(check(tcgetattr(terminal.get(), &modes), "read a terminal's modes"));
    if (wiring.terminal_modes.size() == sizeof modes) std::memcpy(&modes, wiring.terminal_modes.data(), sizeof modes);
    if (wiring.output != Wire::terminal) modes.c_lflag &= ~ECHO;
    TRY(check(tcsetattr(terminal.get(), TCSANOW, &modes), "set a terminal's modes"));
    set_window(master, wiring.size);
    return terminal;
}

// Waits until the command is about to be executed, or has said why not.
Result<Fd> await_launch(const Fd& report) {
    Fd listener;
    std::string reason;
    while (true) {
        const auto known = reason.size();
        auto received = TRY(receive_descriptor(report, reason));
        if (received) {
            listener = std::move(received);
        } else if (reason.size() == known) {
            break;
        }
    }
    if (!reason.empty()) return fail("{}", reason);
    return listener;
}

}  // namespace

Result<std::unique_ptr<Session>> Session::start(const Spawn& spawn, const Configure& settings, Streams& streams) {
    const auto& wiring = spawn.wiring;
    auto session = std::make_unique<Session>();
    // gVisor's do not, and its lack of seccomp notification gives it away.
    session->terminal_sends_signals_ = !confine::must_trace(settings);
    Launch launch;
    std::map<Lane, Fd> ours;
    if (wiring.has_terminal()) {
        session->terminal_ = TRY(open_file("/dev/ptmx", O_RDWR));
        launch.terminal = TRY(set_up_terminal(session->terminal_, wiring));
        ours[Lane::terminal] = TRY(duplicate(session->terminal_.get()));
    }
    const std::array wires{wiring.input, wiring.output, wiring.errors};
    for (std::size_t number = 0; number < wires.size(); ++number) {
        const auto lane = static_cast<Lane>(number);
        auto& theirs = launch.standard.at(number);
        if (wires.at(number) == Wire::terminal) {
            theirs = TRY(duplicate(launch.terminal.get()));
            if (lane == Lane::input) ours[lane] = TRY(duplicate(session->terminal_.get()));
        } else if (wires.at(number) == Wire::nothing) {
            theirs = TRY(open_file("/dev/null", O_RDWR));
        } else if (wires.at(number) == Wire::with_output) {
            theirs = TRY(duplicate(launch.standard[STDOUT_FILENO].get()));
        } else {
            auto pipe = TRY(make_pipe());
            theirs = std::move(lane == Lane::input ? pipe.reader : pipe.writer);
            ours[lane] = std::move(lane == Lane::input ? pipe.writer : pipe.reader);
        }
    }
    for (const auto& [lane, fd] : ours) TRY(set_nonblocking(fd));

    auto reports = TRY(make_socket_pair());
    launch.report = std::move(reports.second);
    auto child = TRY(Child::fork([&] { return launch_command(spawn, settings, launch); }));
    launch = {};
    session->listener_ = TRY(await_launch(reports.first));
    session->pid_ = child.release();

    Streams::Filter keys;
    if (wiring.input == Wire::terminal && !session->terminal_sends_signals_)
        keys = [self = session.get()](std::string_view typed) { return self->signal_for_keys(std::string(typed)); };
    for (auto& [lane, fd] : ours) {
        if (lane == Lane::input) {
            streams.receive_into(stream_of(spawn.session, lane), std::move(fd), keys);
        } else {
            streams.send_from(stream_of(spawn.session, lane), std::move(fd));
        }
    }
    return session;
}

void Session::signal(int number) const {
    const pid_t foreground = terminal_ ? tcgetpgrp(terminal_.get()) : 0;
    if (foreground > 0) kill(-foreground, number);
    // With a terminal, this is the leader, which stopped when the command did.
    if (foreground <= 0 || number == SIGCONT) kill(-pid_, number);
    const bool hides_foreground = terminal_ && foreground <= 0;
    if (number != SIGTERM && number != SIGKILL && !hides_foreground) return;
    // `timeout` and its like make process groups of their own, and gVisor does not say which has the terminal.
    for (const auto& name : names_in("/proc")) {
        const auto process = static_cast<pid_t>(parse_unsigned(name).value_or(0));
        if (process > 1 && getsid(process) == pid_ && !contains(std::array{pid_, foreground}, getpgid(process)))
            kill(process, number);
    }
}

std::string Session::signal_for_keys(std::string typed) const {
    termios modes{};
    if (tcgetattr(terminal_.get(), &modes) != 0 || (modes.c_lflag & ISIG) == 0) return typed;
    for (const auto& [place, number] : {std::pair{VINTR, SIGINT}, {VQUIT, SIGQUIT}}) {
        const auto key = static_cast<char>(modes.c_cc[place]);
        if (key != _POSIX_VDISABLE && std::erase(typed, key) != 0) signal(number);
    }
    return typed;
}

void Session::resize(WindowSize size) const {
    if (!terminal_) return;
    set_window(terminal_, size);
    if (!terminal_sends_signals_) signal(SIGWINCH);
}

}  // namespace berm::guest
