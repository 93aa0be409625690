#pragma once

// One end of a hop: typed messages over a byte stream. Each hop names what it may send and what it may receive.

#include "base/loop.hpp"
#include "protocol/common_messages.hpp"
#include "protocol/frames.hpp"

namespace berm::protocol {

constexpr Duration for_ever{-1};

// The bytes beneath a link. Sending never blocks: what the peer has not taken waits here, up to a limit.
class FrameStream {
public:
    // A container's stream is two pipes.
    FrameStream(Fd stream, Fd output);

    // `write` appends whole frames.
    void send(const std::function<void(std::string&)>& write);
    Result<> flush(Duration patience);
    // Blocks until `take` has found a whole message.
    Result<> await(Duration patience, const std::function<Result<bool>(FrameReader&)>& take);
    // From a loop, calls `take` for as long as `take` finds messages. An error closes the stream.
    void serve(Loop& loop, std::function<Result<bool>(FrameReader&)> take);

    // While paused, `serve` reads nothing, so a fast sender waits.
    void set_paused(bool paused);

    [[nodiscard]] const std::optional<Error>& closed() const { return closed_; }
    [[nodiscard]] bool has_backlog() const { return written_ < outgoing_.size(); }
    void close(Error reason);
    // Closes this object, and leaves the connection open in a new one. What was not yet written is dropped.
    std::shared_ptr<FrameStream> hand_over(Error reason);
    void on_close(std::function<void(const Error&)> handler) { on_close_ = std::move(handler); }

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
    bool is_paused_ = false;
    std::optional<Error> closed_;
    std::function<Result<bool>(FrameReader&)> take_;
    std::function<void(const Error&)> on_close_;
    Loop::Watch readable_;
    Loop::Watch writable_;
};

// The error for a message that was not waited for. The peer's Failed gives its own reason.
template <class Messages>
Failure unexpected(const Messages& message) {
    return std::visit(
        Cases{[](const Failed& failed) { return fail("{}", failed.reason.substr(0, 4096)); },
              [&](const auto& /*other*/) { return fail("message {} of this link came out of turn", message.index()); }},
        message);
}

// Copies of a link share one stream.
template <class SentMessages, class ReceivedMessages>
class Link {
public:
    using Sent = SentMessages;
    using Received = ReceivedMessages;
    using Peer = Link<Received, Sent>;

    explicit Link(Fd stream, Fd output = {})
        : stream_(std::make_shared<FrameStream>(std::move(stream), std::move(output))) {}
    // A stream can carry one hop after another, as when a machine has booted and its guest starts.
    explicit Link(std::shared_ptr<FrameStream> stream) : stream_(std::move(stream)) {}
    [[nodiscard]] const std::shared_ptr<FrameStream>& stream() const { return stream_; }

    void send(const Sent& message) const {
        stream_->send([&](std::string& frames) { encode(message, frames); });
    }

    // Blocking use. A negative time waits for ever.
    Result<> flush(Duration patience) const { return stream_->flush(patience); }
    [[nodiscard]] Result<Received> receive(Duration patience) const {
        std::optional<Received> message;
        TRY(stream_->await(patience, [&](FrameReader& frames) -> Result<bool> {
            message = TRY(frames.next<Received>());
            return message.has_value();
        }));
        return std::move(*message);
    }
    template <class Wanted>
    Result<Wanted> expect(Duration patience) const {
        auto message = TRY(receive(patience));
        if (auto* wanted = std::get_if<Wanted>(&message)) return std::move(*wanted);
        return unexpected(message);
    }
    Result<> expect_hello(Duration patience) const {
        const auto speaks = TRY(expect<Hello>(patience)).speaks;
        if (speaks == version) return {};
        return fail("berm speaks protocol {} and its other programs speak {}. Install both from one release", version,
                    speaks);
    }

    // Use from a loop. An error from the handler closes the link with that error.
    void serve(Loop& loop, std::function<Result<>(Received&)> handle) const {
        stream_->serve(loop, [handler = std::move(handle)](FrameReader& frames) -> Result<bool> {
            auto message = TRY(frames.next<Received>());
            if (message) TRY(handler(*message));
            return message.has_value();
        });
    }
    // Why the link is closed; nothing while it is open.
    [[nodiscard]] const std::optional<Error>& closed() const { return stream_->closed(); }
    [[nodiscard]] bool has_backlog() const { return stream_->has_backlog(); }
    void close(Error reason) const { stream_->close(std::move(reason)); }
    void on_close(std::function<void(const Error&)> handler) const { stream_->on_close(std::move(handler)); }

private:
    std::shared_ptr<FrameStream> stream_;
};

}  // namespace berm::protocol
