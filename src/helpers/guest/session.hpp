#pragma once

// One command, on pipes and a terminal that were made inside the sandbox.

#include <sys/types.h>

#include <memory>

#include "helpers/guest/end_of_input.hpp"
#include "protocol/guest_messages.hpp"
#include "protocol/streams.hpp"

namespace berm::guest {

class Tracer;

class Session {
public:
    // The session must last until its input stream is stopped.
    static Result<std::unique_ptr<Session>> start(const protocol::Spawn& spawn, const protocol::Configure& settings,
                                                  protocol::Streams& streams, Tracer& tracer);

    [[nodiscard]] pid_t pid() const { return pid_; }
    [[nodiscard]] bool has_terminal() const { return static_cast<bool>(terminal_); }
    Fd take_listener() { return std::move(listener_); }

    void signal(int number) const;
    void resize(protocol::WindowSize size) const;

private:
    // Does for these keys what gVisor's terminals leave undone, and returns what to type.
    std::string act_on_keys(std::string typed, Tracer& tracer);

    pid_t pid_ = 0;
    bool terminal_sends_signals_ = true;
    EndMarker end_marker_;
    Fd terminal_;
    Fd listener_;
};

}  // namespace berm::guest
