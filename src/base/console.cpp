#include "base/console.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/message_filter.hpp"
#include "base/process.hpp"

namespace berm {
namespace {

constexpr std::string_view clear_line = "\r\033[K";

bool is_capable_terminal(int descriptor) {
    return isatty(descriptor) != 0 && environment_variable("TERM") != "dumb";
}

MessageFilter& message_filter() {
    static MessageFilter filter = [](std::string text) { return text; };
    return filter;
}

}  // namespace

void set_message_filter(MessageFilter filter) {
    message_filter() = filter;
}

void say(std::string_view text) {
    best_effort(write_all(STDERR_FILENO, "berm: " + inert(message_filter()(std::string(text))) + "\n"));
}

void print(std::string_view text) {
    const auto written = write_all(STDOUT_FILENO, text);
    if (written) return;
    if (written.error().code == EPIPE) _exit(128 + SIGPIPE);
    say(written.error().message);
    _exit(2);
}

bool wants_colour(int descriptor) {
    return is_capable_terminal(descriptor) && environment_variable("NO_COLOR").empty();
}

Progress::~Progress() {
    if (drawn_) best_effort(write_all(STDERR_FILENO, clear_line));
}

void Progress::show(std::uint64_t done, std::uint64_t total) {
    const auto now = std::chrono::steady_clock::now();
    if (now < next_draw_) return;
    next_draw_ = now + std::chrono::milliseconds(100);
    if (!is_capable_terminal(STDERR_FILENO)) return;

    constexpr std::uint64_t width = 20;
    const auto percent = std::min<std::uint64_t>(done * 100 / std::max<std::uint64_t>(total, 1), 100);
    const auto filled = percent * width / 100;
    auto line = fmt::format("berm: [{}{}] {:3}% {}", std::string(filled, '#'), std::string(width - filled, '.'),
                            percent, inert(label_));
    winsize size{};
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 && line.size() >= size.ws_col) {
        line.resize(size.ws_col - 1U);
    }
    best_effort(write_all(STDERR_FILENO, std::string(clear_line) + line));
    drawn_ = true;
}

}  // namespace berm
