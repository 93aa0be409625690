#pragma once

// Listening on and connecting to TCP and Unix sockets. Every socket made here is non-blocking.

#include <cstdint>

#include "base/fd.hpp"

namespace berm {

enum class Family : std::uint8_t { ipv4, ipv6 };

Result<Fd> listen_on_loopback(Family family, std::uint16_t port);
// Listens on one address of the sandbox, beside a server that has the same port on every address.
Result<Fd> listen_sharing_port(const std::string& address, std::uint16_t port);
// The socket becomes writable when the attempt is over; is_connected then tells how it went.
Result<Fd> dial_loopback(Family family, std::uint16_t port);
Result<Fd> dial_address(const std::string& address, std::uint16_t port);
bool is_connected(const Fd& socket);
Result<Fd> accept_connection(const Fd& listener);
// Two ends of one TCP connection. Unlike a socket pair's, they can reset each other.
Result<std::pair<Fd, Fd>> make_loopback_pair();
// The peer then sees an error, not an orderly end.
void reset_on_close(const Fd& socket);

// Unix sockets are named through their folder's descriptor, since a socket's path may be only 107 bytes long.
Result<Fd> listen_in(const Fd& folder, std::string_view name);
Result<Fd> connect_in(const Fd& folder, std::string_view name);
// Anything in the same network namespace can reach an abstract socket.
Result<Fd> listen_abstract(std::string_view name);
Result<Fd> connect_abstract(std::string_view name);

}  // namespace berm
