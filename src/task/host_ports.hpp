#pragma once

#include <set>

#include "base/sockets.hpp"
#include "protocol/streams.hpp"
#include "task/task.hpp"

namespace berm {

// Connects the guest to the ports of the host's loopback that the plan opens, and to nothing else.
class HostPorts {
public:
    HostPorts(Loop& loop, protocol::Link& guest, std::vector<Port> open, const TaskFolder& folder)
        : loop_(loop), guest_(guest), streams_(loop, guest), open_(std::move(open)), folder_(folder) {}

    // False if the message is not about a connection.
    Result<bool> handle(protocol::Message& message);
    [[nodiscard]] bool is_delivering() const { return !dialling_.empty() || streams_.has_unwritten(); }
    [[nodiscard]] Strings notices() const;

private:
    struct Dialling {
        Port port{};
        Family family = Family::ipv4;
        Fd socket;
        Loop::Watch watch;
        std::vector<protocol::Message> early;  // what the guest sent meanwhile
        std::size_t early_bytes = 0;
    };

    Result<> connect(const protocol::Connect& request);
    void dial(protocol::StreamId stream);
    void finish_dialling(protocol::StreamId stream);
    void turn_down(protocol::StreamId stream);
    void log_once(const std::string& subject, Decision decision);

    Loop& loop_;
    protocol::Link& guest_;
    protocol::Streams streams_;
    std::vector<Port> open_;
    const TaskFolder& folder_;
    std::map<protocol::StreamId, Dialling> dialling_;
    std::set<std::string> logged_;
    std::set<Port> unanswered_;
};

}  // namespace berm
