#include "protocol/link.hpp"

#include <poll.h>
#include <unistd.h>

#include <cerrno>

namespace berm::protocol {
namespace {

// Every connection's window, and room to spare. Only a peer that has stopped reading gets here.
constexpr std::size_t largest_backlog = (most_connections * stream_window) + (std::size_t{32} << 20U);

}  // namespace

FrameStream::FrameStream(Fd stream, Fd output) : stream_(std::move(stream)), output_(std::move(output)) {
    if (output_) best_effort(set_nonblocking(output_));
    if (auto made = set_nonblocking(stream_); !made) close(made.error());
}

void FrameStream::send(const std::function<void(std::string&)>& write) {
    if (closed_) return;
    const bool was_waiting = has_backlog();
    write(outgoing_);
    if (!was_waiting) write_waiting();
    if (outgoing_.size() - written_ > largest_backlog) close({"the other side has stopped reading"});
}

void FrameStream::write_waiting() {
    const auto count = write(output(), outgoing_.data() + written_, outgoing_.size() - written_);
    if (count >= 0) {
        written_ += count;
    } else if (errno != EAGAIN && errno != EINTR) {
        written_ = outgoing_.size();  // the peer is gone, but its last words can still be read
    }
    if (written_ * 2 >= outgoing_.size()) outgoing_.erase(0, std::exchange(written_, 0));
    if (writable_) writable_->events = has_backlog() ? POLLOUT : 0;
}

Result<> FrameStream::read_waiting() {
    const auto bytes = read_some(stream_.get());
    if (!bytes && bytes.error().code == EAGAIN) return {};
    if (!bytes || bytes->empty()) return Failure(Error{"the connection was closed", EPIPE});
    incoming_.feed(*bytes);
    return {};
}

Result<> FrameStream::flush(Duration patience) {
    while (!closed_ && has_backlog()) {
        if (!wait_for(output(), POLLOUT, static_cast<int>(patience.count()))) {
            return fail("the other side took nothing for {}", describe(patience));
        }
        write_waiting();
    }
    return {};
}

Result<> FrameStream::await(Duration patience, const std::function<Result<bool>(FrameReader&)>& take) {
    TRY(flush(patience));
    // One limit for the whole message, which a peer could send a byte at a time.
    const auto due = Clock::now() + patience;
    while (!closed_) {
        if (TRY(take(incoming_))) return {};
        const auto left = std::max(std::chrono::ceil<Duration>(due - Clock::now()), Duration{});
        if (!wait_for(stream_.get(), POLLIN, static_cast<int>((patience < Duration{} ? patience : left).count())))
            return Failure(Error{fmt::format("no answer came for {}", describe(patience)), ETIMEDOUT});
        TRY(read_waiting());
    }
    return Failure(*closed_);
}

void FrameStream::serve(Loop& loop, std::function<Result<bool>(FrameReader&)> take) {
    take_ = std::move(take);
    if (closed_) return;
    readable_ = loop.watch(stream_.get(), POLLIN, [this] {
        if (is_paused_) return;
        auto outcome = dispatch();
        if (outcome) outcome = read_waiting();
        if (outcome) outcome = dispatch();
        if (!outcome) close(outcome.error());
    });
    readable_->due = Clock::now();  // blocking use may have left whole messages in the buffer
    writable_ = loop.watch(output(), has_backlog() ? POLLOUT : 0, [this] { write_waiting(); });
}

void FrameStream::set_paused(bool paused) {
    if (!readable_ || std::exchange(is_paused_, paused) == paused) return;
    readable_->events = paused ? 0 : POLLIN;
}

Result<> FrameStream::dispatch() {
    while (!closed_ && TRY(take_(incoming_))) {
    }
    return {};
}

void FrameStream::close(Error reason) {
    if (!closed_) closed_ = std::move(reason);
    readable_.reset();
    writable_.reset();
    stream_.close();
    output_.close();
    outgoing_.clear();
    written_ = 0;
    if (const auto handler = std::exchange(on_close_, {})) handler(*closed_);
}

std::shared_ptr<FrameStream> FrameStream::hand_over(Error reason) {
    auto next = std::make_shared<FrameStream>(std::move(stream_), std::move(output_));
    next->incoming_ = std::exchange(incoming_, {});
    close(std::move(reason));
    return next;
}

}  // namespace berm::protocol
