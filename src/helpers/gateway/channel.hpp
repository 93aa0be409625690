#pragma once

// A non-blocking socket, perhaps under TLS, whose waits can be cancelled and whose bytes can be put back.

#include <atomic>
#include <optional>

#include "base/loop.hpp"

struct ssl_st;

namespace berm::gateway {

using Deadline = Clock::time_point;
constexpr Deadline never = Deadline::max();

// What a connection's thread shares with the main thread.
struct Control {
    Fd signal;  // readable once cancelled
    std::atomic<bool> cancelled = false;
    std::atomic<bool> delivering = true;  // the task's bytes may not all have been passed on

    void cancel();
};

// The error of whatever a cancelled connection was doing.
Failure revoked();

struct FreeSsl {
    void operator()(ssl_st* session) const;
};
using SslSession = std::unique_ptr<ssl_st, FreeSsl>;

class Channel {
public:
    Channel(Fd socket, Control& control) : socket_(std::move(socket)), control_(&control) {}

    // The handshake starts with the bytes that were put back.
    Result<> start_tls(SslSession session, Deadline deadline);

    // These give nothing, or 0, in place of blocking; `awaited` then says what to wait for. A read is empty at the end.
    Result<std::optional<std::string>> try_read(std::size_t most);
    Result<std::size_t> try_write(std::string_view bytes);
    [[nodiscard]] short awaited() const { return awaited_; }

    Result<std::string> read(Deadline deadline, std::size_t most = 65536);
    Result<> write(std::string_view bytes, Deadline deadline = never);
    void put_back(std::string_view bytes) { unread_.insert(0, bytes); }
    void finish_writing();
    // Also discards input for a while. Closing on unread bytes would reset the connection, and lose the last answer.
    void finish_and_drain();
    // The peer will see an error, and not an orderly end.
    void abort();

    Result<> wait(short events, Deadline deadline);
    // Once `other`'s peer has hung up, no wait lasts longer than `patience`.
    void give_up_with(const Channel& other, Duration patience) {
        companion_ = other.socket_.get();
        patience_alone_ = patience;
    }

    // No wait lasts longer than this. With 0, there is no such limit.
    void limit_silence(Duration longest) { longest_silence_ = longest; }
    [[nodiscard]] bool has_peer_hung_up() const;

    // Whether the socket's own bytes are the channel's next ones, so that they can be spliced.
    [[nodiscard]] bool is_raw() const { return !tls_ && unread_.empty(); }
    [[nodiscard]] bool is_plain() const { return !tls_; }
    [[nodiscard]] const Fd& socket() const { return socket_; }
    [[nodiscard]] Control& control() const { return *control_; }

private:
    // Turns a failed call into "would block" (true), the end (false) or an error.
    Result<bool> tls_would_block(int returned);

    Fd socket_;
    Control* control_;
    SslSession tls_;
    std::string unread_;
    short awaited_ = 0;
    int companion_ = -1;
    Duration patience_alone_{};
    Duration longest_silence_{};
    bool aborted_ = false;
};

}  // namespace berm::gateway
