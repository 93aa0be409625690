#pragma once

// One end of a byte stream that outlives the connections that carry it. What was sent is kept until the other end has
// delivered it, and is sent again on the next connection.

#include "protocol/pod_messages.hpp"

namespace berm::transfer {

class ResumableStream {
public:
    ResumableStream(Loop& loop, Fd local);

    // The connection takes the place of any earlier one.
    void attach(Fd connection);
    [[nodiscard]] bool is_attached() const { return link_ && !link_->closed(); }
    // The other end has spoken on the present connection, or on the last.
    [[nodiscard]] bool has_joined() const { return has_joined_; }
    [[nodiscard]] bool local_has_ended() const { return local_has_ended_; }
    // The other end's stream has ended, and all of it is delivered.
    [[nodiscard]] bool remote_has_ended() const { return remote_has_ended_ && incoming_.empty(); }
    // The local reader gets no more.
    void end_delivery();
    // Like end_delivery, and also stops holding up the local writer for an end that may never return.
    void abandon();

private:
    Result<> handle(protocol::Resumed& message);
    Result<> take_receipt(std::uint64_t delivered);
    void read_local();
    void write_local();
    void beat();
    void update();

    Loop& loop_;
    Fd local_;
    std::unique_ptr<protocol::ResumedLink> link_;
    bool has_joined_ = false;
    Clock::time_point last_heard_;

    std::string outgoing_;  // from the byte `confirmed_` on
    std::uint64_t confirmed_ = 0;
    bool local_has_ended_ = false;
    bool is_abandoned_ = false;

    std::string incoming_;  // from the byte `delivered_` on
    std::uint64_t delivered_ = 0;
    bool remote_has_ended_ = false;

    Loop::Watch readable_;
    Loop::Watch writable_;
    Loop::Watch heartbeat_;
};

}  // namespace berm::transfer
