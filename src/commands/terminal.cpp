#include "commands/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>

#include "base/files.hpp"
#include "remote/laptop_link.hpp"

namespace berm::cli {
namespace {

using protocol::Wire;

bool is_terminal(int descriptor) {
    return isatty(descriptor) != 0;
}

bool errors_share_output() {
    FileStatus output{};
    FileStatus errors{};
    return fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &errors) == 0 && output.st_dev == errors.st_dev &&
           output.st_ino == errors.st_ino;
}

}  // namespace

protocol::Wiring wiring_of_output() {
    protocol::Wiring wiring;
    if (is_terminal(STDOUT_FILENO)) wiring.output = Wire::terminal;
    if (is_terminal(STDERR_FILENO)) {
        wiring.errors = Wire::terminal;
    } else if (errors_share_output()) {
        wiring.errors = Wire::with_output;  // which keeps their order
    }
    wiring.size = window_size().value_or(wiring.size);
    return wiring;
}

std::optional<protocol::WindowSize> window_size() {
    for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) {
        winsize size{};
        if (ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_row != 0)
            return protocol::WindowSize{size.ws_row, size.ws_col};
    }
    return std::nullopt;
}

bool may_read_input() {
    const pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground <= 0 || foreground == getpgrp();
}

void suspend_self() {
    // With no shell above us, the kernel ignores this and the command simply goes on.
    struct sigaction caught{};
    const struct sigaction standard{};
    sigaction(SIGTSTP, &standard, &caught);
    best_effort(raise(SIGTSTP));
    sigaction(SIGTSTP, &caught, nullptr);
}

bool confirm(const std::string& question) {
    if (!is_terminal(STDIN_FILENO) || !is_terminal(STDERR_FILENO)) return false;
    remote::ask_for_input();
    best_effort(write_all(STDERR_FILENO, fmt::format("berm: {} [y/N] ", inert(question))));
    const auto answer = lower_case(trim(remote::read_input().value_or("")));
    return answer == "y" || answer == "yes";
}

RawMode::RawMode() {
    remote::ask_for_input();
    tcgetattr(STDIN_FILENO, &saved_);
    auto raw = saved_;
    cfmakeraw(&raw);
    tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
}

RawMode::~RawMode() {
    // Input is flushed, so that the terminal's late answer to a task's question does not reach the user's shell.
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &saved_);
}

}  // namespace berm::cli
