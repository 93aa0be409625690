#include "protocol/connections.hpp"

#include <poll.h>

namespace berm::protocol {

void Listeners::add(Fd socket, Handler handler) {
    auto& listener = listeners_.emplace_back(Listener{std::move(socket), std::move(handler)});
    listener.watch = loop_.watch(listener.socket.get(), POLLIN, [&listener] { accept_from(listener); });
}

Result<> Listeners::add_on_loopback(Port port, const Handler& handler) {
    const auto number = static_cast<std::uint16_t>(port);
    add(TRY(listen_on_loopback(Family::ipv4, number)), handler);
    if (auto socket = listen_on_loopback(Family::ipv6, number)) add(std::move(*socket), handler);
    return {};
}

void Listeners::accept_waiting() {
    for (const auto& listener : listeners_) {
        while (accept_from(listener)) {
        }
    }
}

bool Listeners::accept_from(const Listener& listener) {
    auto connection = accept_connection(listener.socket);
    if (!connection) return false;
    listener.handler(std::move(*connection));
    return true;
}

void Connections::offer(Fd connection, const Endpoint& destination) {
    // The guest's stream ids are even and the host's odd, so that neither side has to ask for one.
    const StreamId stream{static_cast<std::uint32_t>(first_connection) | (offered_++ << 1U) |
                          static_cast<std::uint32_t>(side_)};
    if (streams_.connection_count() >= most_connections) {
        reset_on_close(connection);
    } else if (streams_.connect(stream, std::move(connection))) {
        link_.send(Connect{stream, destination});
    }
}

Result<bool> Connections::admit(StreamId stream) {
    if (dialling_.contains(stream) || streams_.is_open(stream)) return fail("a stream was opened twice");
    if (dialling_.size() + streams_.connection_count() < most_connections) return true;
    turn_down(stream);
    return false;
}

Result<> Connections::join(StreamId stream, Fd socket) {
    if (TRY(admit(stream)) && !streams_.connect(stream, std::move(socket))) turn_down(stream);
    return {};
}

Result<> Connections::dial_loopback_port(StreamId stream, Port port, const std::string& first_try) {
    if (!TRY(admit(stream))) return {};
    // A server that was told "localhost" may listen on ::1 alone.
    auto& attempt = dialling_[stream] = {port, {"::1", "127.0.0.1"}};
    if (!first_try.empty()) attempt.addresses.push_back(first_try);
    dial(stream);
    return {};
}

Result<> Connections::take(StreamMessage& message) {
    const auto waiting = dialling_.find(stream_in(message));
    if (waiting == dialling_.end()) return streams_.take(message);
    const auto* data = std::get_if<Data>(&message);
    waiting->second.early_bytes += data != nullptr ? data->bytes.size() + 1 : 1;
    if (waiting->second.early_bytes > most_unacknowledged) return fail("a stream ran past its window");
    waiting->second.early.push_back(std::move(message));
    return {};
}

void Connections::dial(StreamId stream) {
    auto& attempt = dialling_.at(stream);
    attempt.socket = dial_address(attempt.addresses.back(), static_cast<std::uint16_t>(attempt.port)).value_or(Fd());
    attempt.addresses.pop_back();
    const auto finish = [this, stream] { finish_dialling(stream); };
    attempt.watch = attempt.socket ? loop_.watch(attempt.socket.get(), POLLOUT, finish) : loop_.after({}, finish);
}

void Connections::finish_dialling(StreamId stream) {
    auto& attempt = dialling_.at(stream);
    const bool connected = attempt.socket && is_connected(attempt.socket);
    if (!connected && !attempt.addresses.empty()) return dial(stream);

    auto done = std::move(dialling_.extract(stream).mapped());
    if (!connected) unanswered_.insert(done.port);
    if (!connected || !streams_.connect(stream, std::move(done.socket))) return turn_down(stream);
    for (const auto& message : done.early) {
        if (auto handled = streams_.take(message); !handled) link_.close(handled.error());
    }
}

}  // namespace berm::protocol
