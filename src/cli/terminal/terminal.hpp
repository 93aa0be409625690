#pragma once

// The user's own terminal. A task never gets it, only a private one that is made to look the same.

#include <termios.h>

#include "task/launch/launch.hpp"

namespace berm::cli {

// A terminal inside for each stream that is one here, and pipes for the rest.
protocol::Wiring wiring_like_ours(Attachment attachment = Attachment::attached);
std::optional<protocol::WindowSize> window_size();
// False while a shell has this job in the background, where it may not read the keyboard.
bool may_read_input();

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
