#pragma once

// Ctrl-D under gVisor, whose terminals never let a read return 0. The guest types a mark as the empty line's content,
// which wakes any kind of reader, and the tracer takes the mark out of that reader's result.

#include <sys/types.h>
#include <termios.h>

#include <string>

namespace berm::guest {

class EndMarker {
public:
    // Puts a mark before each key that ends the input. Returns how many marks it made.
    unsigned mark(std::string& typed, const termios& modes);

private:
    std::size_t in_line_ = 0;
};

// For a thread that is stopped for its tracer. True if the thread has just read a mark from a terminal.
bool take_end_mark(pid_t thread);

}  // namespace berm::guest
