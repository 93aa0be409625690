#include "transfer/resumable_stream.hpp"

#include <poll.h>
#include <sys/socket.h>

namespace berm::transfer {
namespace {

using namespace protocol;

constexpr std::size_t window = std::size_t{2} << 20U;
constexpr std::size_t largest_piece = 65536;
constexpr Duration between_beats = std::chrono::seconds(5);
constexpr Duration longest_silence = std::chrono::seconds(30);

}  // namespace

ResumableStream::ResumableStream(Loop& loop, Fd local)
    : loop_(loop),
      local_(std::move(local)),
      readable_(loop.watch(local_.get(), POLLIN, [this] { read_local(); })),
      writable_(loop.watch(local_.get(), 0, [this] { write_local(); })),
      heartbeat_(loop.after(between_beats, [this] { beat(); })) {
    best_effort(set_nonblocking(local_));
}

void ResumableStream::attach(Fd connection) {
    if (is_abandoned_) return;
    link_ = std::make_unique<ResumedLink>(std::move(connection));
    has_joined_ = false;
    last_heard_ = Clock::now();
    // The other end sends the undelivered bytes again.
    incoming_.clear();
    remote_has_ended_ = false;
    link_->send(Delivered{delivered_});
    link_->serve(loop_, [this](Resumed& message) { return handle(message); });
    update();
}

void ResumableStream::end_delivery() {
    shutdown(local_.get(), SHUT_WR);
}

void ResumableStream::abandon() {
    is_abandoned_ = true;
    if (link_) link_->close({"the stream was abandoned"});
    end_delivery();
    update();
}

Result<> ResumableStream::handle(Resumed& message) {
    last_heard_ = Clock::now();
    if (const auto* receipt = std::get_if<Delivered>(&message)) {
        TRY(take_receipt(receipt->bytes));
    } else if (const auto* data = std::get_if<Data>(&message)) {
        if (incoming_.size() + data->bytes.size() > window + largest_piece)
            return fail("the other end overran its window");
        incoming_ += data->bytes;
        write_local();
    } else if (std::holds_alternative<End>(message)) {
        remote_has_ended_ = true;
    }
    update();
    return {};
}

Result<> ResumableStream::take_receipt(std::uint64_t delivered) {
    if (delivered < confirmed_ || delivered - confirmed_ > outgoing_.size())
        return fail("the other end has lost its place");
    outgoing_.erase(0, delivered - std::exchange(confirmed_, delivered));
    if (std::exchange(has_joined_, true)) return {};
    for (std::size_t at = 0; at < outgoing_.size(); at += largest_piece)
        link_->send(Data{{}, outgoing_.substr(at, largest_piece)});
    if (local_has_ended_) link_->send(End{});
    return {};
}

void ResumableStream::read_local() {
    const auto bytes = read_some(local_.get());
    if (!bytes && bytes.error().code == EAGAIN) return;
    local_has_ended_ = !bytes || bytes->empty();
    if (!local_has_ended_ && !is_abandoned_) outgoing_ += *bytes;
    if (has_joined_) link_->send(local_has_ended_ ? Resumed(End{}) : Resumed(Data{{}, *bytes}));
    update();
}

void ResumableStream::write_local() {
    const auto count = send(local_.get(), incoming_.data(), incoming_.size(), MSG_NOSIGNAL);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
    // What a reader that is gone would have got is dropped.
    const auto taken = count < 0 ? incoming_.size() : static_cast<std::size_t>(count);
    incoming_.erase(0, taken);
    delivered_ += taken;
    link_->send(Delivered{delivered_});
    update();
}

void ResumableStream::beat() {
    heartbeat_->due = Clock::now() + between_beats;
    if (!is_attached()) return;
    link_->send(Delivered{delivered_});
    if (Clock::now() - last_heard_ > longest_silence) link_->close({"the connection went silent"});
}

void ResumableStream::update() {
    readable_->events = !local_has_ended_ && (outgoing_.size() < window || is_abandoned_) ? POLLIN : 0;
    writable_->events = incoming_.empty() ? 0 : POLLOUT;
    if (remote_has_ended()) end_delivery();
}

}  // namespace berm::transfer
