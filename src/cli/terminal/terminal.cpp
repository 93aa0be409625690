#include "cli/terminal/terminal.hpp"

#include <unistd.h>

namespace berm::cli {

protocol::Wiring wiring_like_ours(Attachment attachment) {
    using protocol::Wire;
    auto wiring = wiring_of_output();
    // In `berm run ... | less` the keyboard is not ours to put in raw mode. A detached command gets a terminal to wait
    // on, since agents take an open pipe for a prompt that is still coming.
    if (attachment == Attachment::detached || (isatty(STDIN_FILENO) != 0 && wiring.output == Wire::terminal))
        wiring.input = Wire::terminal;
    if (!wiring.has_terminal()) return wiring;
    // In the background, the modes would be those of the shell's line editor.
    if (termios modes{}; may_read_input() && tcgetattr(STDIN_FILENO, &modes) == 0) {
        wiring.terminal_modes.assign(reinterpret_cast<const char*>(&modes), sizeof modes);
    }
    return wiring;
}

}  // namespace berm::cli
