#pragma once

// The user's own terminal.

#include <termios.h>

#include "protocol/guest_messages.hpp"

namespace berm::cli {

// How standard output and errors are connected.
protocol::Wiring wiring_of_output();
std::optional<protocol::WindowSize> window_size();
// False while a shell has this job in the background, where it may not read the keyboard.
bool may_read_input();
// Stops this process as Ctrl-Z would, though it catches that signal. Returns once it is continued.
void suspend_self();

// Asks on the terminal. Without one, the answer is no.
bool confirm(const std::string& question);

// While this object lives, the terminal passes every key on untouched.
class RawMode {
public:
    RawMode();
    RawMode(const RawMode&) = delete;
    RawMode& operator=(const RawMode&) = delete;
    ~RawMode();

private:
    termios saved_{};
};

}  // namespace berm::cli
