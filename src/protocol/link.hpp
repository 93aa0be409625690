#pragma once

#include <functional>

#include "base/loop.hpp"
#include "protocol/frames.hpp"

namespace berm::protocol {

// Messages over one byte stream. Sending never blocks; what the peer has not taken waits here, up to a limit.
class Link {
public:
    // An error from the handler closes the link with that error.
    using MessageHandler = std::function<Result<>(Message&)>;

    // A container's stream is two pipes.
    explicit Link(Fd stream, Fd output = {});
    Link(const Link&) = delete;
    Link& operator=(const Link&) = delete;

    void send(const Message& message);

    // Blocking use. A negative time waits for ever.
    Result<> flush(Duration patience);
    Result<Message> receive(Duration patience);
    // Receives a message of one kind. The peer's Failed becomes the error.
    template <class Wanted>
    Result<Wanted> expect(Duration patience) {
        auto message = TRY(receive(patience));
        if (auto* wanted = std::get_if<Wanted>(&message)) return std::move(*wanted);
        return unexpected(message);
    }
    Result<> expect_hello(Duration patience);

    // Use from a loop.
    void serve(Loop& loop, MessageHandler handler);
    // Why the link is closed; nothing while it is open.
    [[nodiscard]] const std::optional<Error>& closed() const { return closed_; }
    [[nodiscard]] bool has_backlog() const { return written_ < outgoing_.size(); }
    void close(Error reason);
    void on_close(std::function<void(const Error&)> handler) { on_close_ = std::move(handler); }

    static Failure unexpected(const Message& message);

private:
    Result<> read_waiting();
    void write_waiting();
    Result<> dispatch();

    [[nodiscard]] int output() const { return (output_ ? output_ : stream_).get(); }

    Fd stream_;
    Fd output_;
    FrameReader incoming_;
    std::string outgoing_;
    std::size_t written_ = 0;
    std::optional<Error> closed_;
    MessageHandler handler_;
    std::function<void(const Error&)> on_close_;
    Loop::Watch readable_;
    Loop::Watch writable_;
};

constexpr Duration for_ever{-1};

}  // namespace berm::protocol
