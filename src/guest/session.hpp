#pragma once

#include <sys/types.h>

#include "protocol/streams.hpp"

namespace berm::guest {

// One command, on pipes and a terminal that were made inside the sandbox.
class Session {
public:
    static Result<Session> start(const protocol::Spawn& spawn, const protocol::Configure& settings,
                                 protocol::Streams& streams);

    [[nodiscard]] pid_t pid() const { return pid_; }
    [[nodiscard]] bool has_terminal() const { return static_cast<bool>(terminal_); }
    [[nodiscard]] bool reads_terminal() const { return reads_terminal_; }
    Fd take_listener() { return std::move(listener_); }

    void signal(int number) const;
    // For a terminal that sends no signals. Takes the keys that would have out of `typed`.
    void signal_for_keys(std::string& typed) const;
    void resize(protocol::WindowSize size) const;

private:
    pid_t pid_ = 0;
    bool reads_terminal_ = false;
    Fd terminal_;
    Fd listener_;
};

}  // namespace berm::guest
