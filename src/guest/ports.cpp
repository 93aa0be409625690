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
    auto& listener = listeners_.emplace_back(Listener{std::move(socket)});
    listener.watch =
        loop_.watch(listener.socket.get(), POLLIN, [this, &listener, port] { accept_from(listener.socket, port); });
}

void Ports::accept_from(const Fd& socket, Port port) {
    auto connection = accept_connection(socket);
    if (!connection || streams_.connection_count() >= most_connections) return;
    const StreamId stream{static_cast<std::uint32_t>(first_connection) | opened_++};
    if (streams_.connect(stream, std::move(*connection))) host_.send(Connect{stream, "localhost", port});
}

}  // namespace berm::guest
