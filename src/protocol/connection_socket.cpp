#include "protocol/connection_socket.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cerrno>

namespace berm::protocol {

Result<> pass_connection(const Fd& gateway_socket, const Fd& connection, const Endpoint& destination) {
    return send_descriptor(gateway_socket, connection, destination.str());
}

Result<Arrival> take_connection_from(const Fd& gateway_socket) {
    std::string text;
    auto connection = TRY(receive_descriptor(gateway_socket, text));
    if (!connection && text.empty()) return Failure(Error{"the socket for connections is closed", EPIPE});
    const auto destination = TRY(HostPattern::parse(text));
    int type = 0;
    socklen_t size = sizeof type;
    getsockopt(connection.get(), SOL_SOCKET, SO_TYPE, &type, &size);
    if (type != SOCK_STREAM || destination.ports.empty() || destination.host.starts_with('*'))
        return fail("that is no connection");
    TRY(set_nonblocking(connection));
#ifdef TCP_CONGESTION
    // This hop is inside the machine, where an algorithm that paces its packets only slows a download.
    setsockopt(connection.get(), IPPROTO_TCP, TCP_CONGESTION, "reno", 4);
#endif
    return Arrival{std::move(connection), {destination.host, destination.ports.front()}};
}

}  // namespace berm::protocol
