#include "guest/ports.hpp"

#include <poll.h>

#include "base/sockets.hpp"

namespace berm::guest {

using namespace protocol;

Result<> Ports::forward(Port port) {
    const auto number = static_cast<std::uint16_t>(port);
    keep_listening(TRY(listen_on_loopback(Family::ipv4, number)), port);
    if (auto socket = listen_on_loopback(Family::ipv6, number)) keep_listening(std::move(*socket), port);
    return {};
}

void Ports::keep_listening(Fd socket, Port port) {
    auto& listener = listeners_.emplace_back(Listener{std::move(socket), port});
    listener.watch = loop_.watch(listener.socket.get(), POLLIN, [this, &listener] { accept_from(listener); });
}

void Ports::accept_waiting() {
    for (const auto& listener : listeners_) {
        while (accept_from(listener)) {
        }
    }
}

bool Ports::accept_from(const Listener& listener) {
    auto connection = accept_connection(listener.socket);
    if (!connection) return false;
    const StreamId stream{static_cast<std::uint32_t>(first_connection) | opened_++};
    if (streams_.connection_count() >= most_connections) {
        reset_on_close(*connection);
    } else if (streams_.connect(stream, std::move(*connection))) {
        host_.send(Connect{stream, "localhost", listener.port});
    }
    return true;
}

}  // namespace berm::guest
