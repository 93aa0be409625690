#pragma once

// The standard streams of a laptop's command: a terminal for each that is one on the laptop, and pipes for the rest.

#include "protocol/rig_messages.hpp"
#include "protocol/streams.hpp"

namespace berm::rig {

class Console {
public:
    // For the leader of a session, whose terminal this becomes.
    static Result<Console> open(const protocol::OpenTerminal& request);

    // For the forked worker, which becomes the job in the foreground.
    void enter() const;
    // For the leader, after that fork.
    Result<> join(protocol::Streams& streams);
    // False if the message is not about these streams.
    Result<bool> handle(protocol::Streams& streams, protocol::ToRig& message) const;
    // Sends what has been written. Whatever is written later is thrown away.
    static void discard_output(protocol::Streams& streams);
    // Once the worker has ended.
    void finish(protocol::Streams& streams) const;

private:
    Result<> open_terminal();

    protocol::OpenTerminal request_;
    Fd master_;
    Fd terminal_;
    std::array<Fd, 3> theirs_;
    std::array<Fd, 3> ours_;  // of the pipes
};

}  // namespace berm::rig
