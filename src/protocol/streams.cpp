#include "protocol/streams.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>

#include "base/sockets.hpp"

namespace berm::protocol {

void Streams::send_from(StreamId stream, Fd source, Filter filter) {
    auto watch = loop_.watch(source.get(), POLLIN, [this, stream] { read_source(stream); });
    sources_[stream] = {std::move(source), std::move(filter), std::move(watch)};
}

void Streams::receive_into(StreamId stream, Fd sink, Filter filter) {
    auto watch = loop_.watch(sink.get(), 0, [this, stream] { write_sink(stream); });
    sinks_[stream] = {std::move(sink), std::move(filter), std::move(watch)};
}

Result<> Streams::connect(StreamId stream, Fd socket) {
    auto second = TRY(duplicate(socket.get()));
    send_from(stream, std::move(second));
    receive_into(stream, std::move(socket));
    return {};
}

void Streams::update_watch(Source& source) {
    source.watch->events = source.discarding || (source.credit > 0 && !source.paused) ? POLLIN : 0;
}

void Streams::set_paused(StreamId stream, bool paused) {
    const auto found = sources_.find(stream);
    if (found == sources_.end()) return;
    found->second.paused = paused;
    update_watch(found->second);
}

std::size_t Streams::read_source(StreamId stream) {
    const auto found = sources_.find(stream);
    if (found == sources_.end()) return 0;
    auto& source = found->second;
    auto bytes = read_some(source.fd.get());
    if (!bytes && bytes.error().code == EAGAIN) return 0;
    if (!bytes || bytes->empty()) {
        const bool broken = source.broken || (!bytes && stream >= first_connection);
        if (!source.discarding) link_.send(End{stream, broken});
        sources_.erase(found);
        if (broken) sinks_.erase(stream);
        return 0;
    }
    const auto count = bytes->size();
    if (source.discarding) return count;
    Data data{stream, source.filter ? source.filter(*bytes) : std::move(*bytes)};
    source.credit -= std::ssize(data.bytes);
    update_watch(source);
    link_.send(std::move(data));
    return count;
}

void Streams::finish_sending(StreamId stream) {
    for (std::size_t sent = 0; sent + 65536 <= final_flush;) {
        const auto count = read_source(stream);
        if (count == 0) break;
        sent += count;
    }
    const auto found = sources_.find(stream);
    if (found == sources_.end()) return;
    link_.send(End{stream});
    found->second.discarding = true;
    update_watch(found->second);
}

Result<> Streams::accept_data(const Data& data) {
    const auto found = sinks_.find(data.stream);
    if (found == sinks_.end()) return {};  // the data crossed this side's Reset
    auto& sink = found->second;
    sink.owed += static_cast<std::uint32_t>(data.bytes.size());
    const auto limit = data.stream >= first_connection ? stream_window + 65536 : most_unacknowledged;
    if (sink.owed > limit) return fail("a stream ran past its window");
    const bool was_waiting = !sink.waiting.empty();
    sink.waiting += sink.filter ? sink.filter(data.bytes) : data.bytes;
    if (!was_waiting) write_sink(data.stream);
    return {};
}

void Streams::write_sink(StreamId stream) {
    auto& sink = sinks_.at(stream);
    if (!sink.waiting.empty()) {
        const auto count = write(sink.fd.get(), sink.waiting.data(), sink.waiting.size());
        if (count < 0 && errno != EAGAIN && errno != EINTR) {
            // A socket reports a reset once, to the first call that meets it. A later read would take it for an end.
            if (errno == ECONNRESET && stream >= first_connection && sources_.contains(stream))
                sources_.at(stream).broken = true;
            if (errno != EPIPE && errno != EIO) write_failure_ = system_failure("write the command's output").value();
            link_.send(Reset{stream});
            sinks_.erase(stream);
            return;
        }
        sink.waiting.erase(0, std::max<ssize_t>(count, 0));
    }
    sink.watch->events = sink.waiting.empty() ? 0 : POLLOUT;
    if (!sink.waiting.empty()) return;
    if (sink.ended) {
        if (sink.broken) {
            reset_on_close(sink.fd);
            sources_.erase(stream);
        } else if (stream >= first_live_export) {
            shutdown(sink.fd.get(), SHUT_WR);
        }
        sinks_.erase(stream);
    } else if (sink.owed > 0) {
        link_.send(Credit{stream, std::exchange(sink.owed, 0)});
    }
}

Result<> Streams::take(const StreamMessage& message) {
    if (const auto* data = std::get_if<Data>(&message)) {
        TRY(accept_data(*data));
    } else if (const auto* credit = std::get_if<Credit>(&message)) {
        if (const auto found = sources_.find(credit->stream); found != sources_.end()) {
            found->second.credit = std::min<std::int64_t>(found->second.credit + credit->bytes, stream_window);
            update_watch(found->second);
        }
    } else if (const auto* end = std::get_if<End>(&message)) {
        if (const auto found = sinks_.find(end->stream); found != sinks_.end()) {
            found->second.ended = true;
            found->second.broken = end->broken;
            if (found->second.waiting.empty()) write_sink(end->stream);
        }
    } else if (const auto* reset = std::get_if<Reset>(&message)) {
        sources_.erase(reset->stream);
    }
    return {};
}

bool Streams::has_unwritten() const {
    return std::ranges::any_of(sinks_, [](const auto& entry) { return !entry.second.waiting.empty(); });
}

std::size_t Streams::connection_count() const {
    const auto half_closed = std::count_if(sinks_.lower_bound(first_connection), sinks_.end(),
                                           [&](const auto& sink) { return !sources_.contains(sink.first); });
    return std::distance(sources_.lower_bound(first_connection), sources_.end()) + half_closed;
}

}  // namespace berm::protocol
