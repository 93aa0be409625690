#include "rig/console.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/files.hpp"

namespace berm::rig {
namespace {

using namespace protocol;

constexpr StreamId console_stream(Lane lane) {
    return stream_of(SessionId::main, lane);
}

void set_size(const Fd& terminal, WindowSize size) {
    const winsize wanted{size.rows, size.columns, 0, 0};
    if (terminal) ioctl(terminal.get(), TIOCSWINSZ, &wanted);
}

// From the background, too.
void take_foreground(const Fd& terminal) {
    const auto before = std::signal(SIGTTOU, SIG_IGN);
    if (terminal) tcsetpgrp(terminal.get(), getpgrp());
    best_effort(std::signal(SIGTTOU, before));
}

}  // namespace

Result<> Console::open_terminal() {
    master_ = TRY(own(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK), "make a terminal"));
    TRY(check(unlockpt(master_.get()), "unlock a terminal"));
    terminal_ = TRY(own(ioctl(master_.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC), "open a terminal"));
    TRY(check(ioctl(terminal_.get(), TIOCSCTTY, 0), "take a terminal"));
    termios modes{};
    TRY(check(tcgetattr(terminal_.get(), &modes), "read a terminal's modes"));
    modes.c_iflag |= IUTF8;
    // The laptop's terminal is then not raw, and echoes by itself.
    if (!request_.wiring.is_interactive()) modes.c_lflag &= ~tcflag_t{ECHO};
    set_size(master_, request_.wiring.size);
    return check(tcsetattr(terminal_.get(), TCSANOW, &modes), "set a terminal's modes");
}

Result<Console> Console::open(const OpenTerminal& request) {
    Console console;
    console.request_ = request;
    const auto& wiring = request.wiring;
    if (wiring.has_terminal()) TRY(console.open_terminal());
    for (std::size_t number = 0; const auto wire : {wiring.input, wiring.output, wiring.errors}) {
        auto& theirs = console.theirs_.at(number);
        if (wire == Wire::terminal) theirs = TRY(duplicate(console.terminal_.get()));
        if (wire == Wire::with_output) theirs = TRY(duplicate(console.theirs_[1].get()));
        if (wire == Wire::nothing) theirs = TRY(open_file("/dev/null", O_RDWR));
        if (wire == Wire::pipe) {
            auto pipe = TRY(make_pipe());
            theirs = std::move(number == 0 ? pipe.reader : pipe.writer);
            console.ours_.at(number) = std::move(number == 0 ? pipe.writer : pipe.reader);
            TRY(set_nonblocking(console.ours_.at(number)));
        }
        ++number;
    }
    return console;
}

void Console::enter() const {
    setpgid(0, 0);
    take_foreground(terminal_);
    for (int number = 0; const auto& end : theirs_) dup2(end.get(), number++);
    for (const auto& entry : request_.variables) {
        const auto [name, value] = cut(entry, '=');
        setenv(std::string(name).c_str(), std::string(value).c_str(), 1);
    }
}

Result<> Console::join(Streams& streams) {
    theirs_ = {};
    if (request_.wiring.input == Wire::terminal) ours_[0] = TRY(duplicate(master_.get()));
    if (ours_[0]) streams.receive_into(console_stream(Lane::input), std::move(ours_[0]));
    if (ours_[1]) streams.send_from(console_stream(Lane::output), std::move(ours_[1]));
    if (ours_[2]) streams.send_from(console_stream(Lane::errors), std::move(ours_[2]));
    if (master_) streams.send_from(console_stream(Lane::terminal), TRY(duplicate(master_.get())));
    return {};
}

Result<bool> Console::handle(Streams& streams, ToRig& message) const {
    if (const auto* resize = std::get_if<Resize>(&message)) {
        set_size(master_, resize->size);
        return true;
    }
    if (session_of(stream_in(message)) != SessionId::main) return false;
    // A terminal that is not raw has taken the user's Ctrl-D for itself. A raw one ends only when it is closed.
    const auto& wiring = request_.wiring;
    if (std::holds_alternative<End>(message) && wiring.input == Wire::terminal && !wiring.is_interactive())
        TRY(streams.take(Data{console_stream(Lane::input), "\x04"}));
    return streams.handle(message);
}

void Console::discard_output(Streams& streams) {
    for (const auto lane : output_lanes) streams.finish_sending(console_stream(lane));
}

void Console::finish(Streams& streams) const {
    discard_output(streams);
    // As a shell does, or the end of this process would hang up on what the worker has left running.
    take_foreground(terminal_);
    best_effort(std::signal(SIGHUP, SIG_IGN));
}

}  // namespace berm::rig
