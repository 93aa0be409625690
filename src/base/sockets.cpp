#include "base/sockets.hpp"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <cstring>

#include "base/system.hpp"

namespace berm {
namespace {

class Address {
public:
    template <class Specific>
    explicit Address(const Specific& specific) : size_(sizeof specific) {
        std::memcpy(&storage_, &specific, sizeof specific);
    }

    [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage_); }
    [[nodiscard]] socklen_t size() const { return size_; }
    [[nodiscard]] Result<Fd> open_socket(bool blocks) const {
        return own(os::open_socket(storage_.ss_family, blocks), "open a socket");
    }

private:
    sockaddr_storage storage_{};
    socklen_t size_;
};

Address numeric(const std::string& text, std::uint16_t port) {
    sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
    if (inet_pton(AF_INET, text.c_str(), &v4.sin_addr) == 1) return Address(v4);
    sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
    // A bad text must not become the wildcard address.
    if (inet_pton(AF_INET6, text.c_str(), &v6.sin6_addr) != 1) v6.sin6_family = AF_UNSPEC;
    return Address(v6);
}

std::string loopback(Family family) {
    return family == Family::ipv4 ? "127.0.0.1" : "::1";
}

Address abstract(std::string_view name) {
    sockaddr_un address{.sun_family = AF_UNIX};
    name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
    return Address(address);
}

Result<Fd> connect_to(const Address& address, std::string_view description) {
    auto socket = TRY(address.open_socket(true));
    TRY(check(connect(socket.get(), address.get(), address.size()), "connect to", description));
    TRY(set_nonblocking(socket));
    return socket;
}

Result<Fd> listen_at(const Address& address, std::string_view description, int reuse_option = SO_REUSEADDR) {
    auto socket = TRY(address.open_socket(false));
    const int on = 1;
    for (const int option : {SO_REUSEADDR, reuse_option}) setsockopt(socket.get(), SOL_SOCKET, option, &on, sizeof on);
    TRY(check(bind(socket.get(), address.get(), address.size()), "listen on", description));
    TRY(check(listen(socket.get(), SOMAXCONN), "listen on", description));
    return socket;
}

// macOS lets a socket on loopback take the connections of a server that has the same port on every address.
bool is_taken_on_every_address(std::uint16_t port) {
    return std::ranges::any_of(std::array{"0.0.0.0", "::"}, [&](const char* every) {
        const auto address = numeric(every, port);
        const auto probe = address.open_socket(true).value_or(Fd());
        const int on = 1;
        setsockopt(probe.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
        return bind(probe.get(), address.get(), address.size()) != 0 && errno == EADDRINUSE;
    });
}

// A relay must pass small writes on at once, or a model's tokens would arrive in bursts.
void send_promptly(const Fd& socket) {
    const int on = 1;
    setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

}  // namespace

Result<Fd> listen_on_loopback(Family family, std::uint16_t port) {
    if (on_macos && is_taken_on_every_address(port)) return system_failure("listen on port", std::to_string(port));
    return listen_at(numeric(loopback(family), port), fmt::format("port {}", port));
}

Result<Fd> listen_sharing_port(const std::string& address, std::uint16_t port) {
    return listen_at(numeric(address, port), fmt::format("port {}", port), SO_REUSEPORT);
}

Result<Fd> dial_loopback(Family family, std::uint16_t port) {
    return dial_address(loopback(family), port);
}

Result<Fd> dial_address(const std::string& address, std::uint16_t port) {
    const auto target = numeric(address, port);
    auto socket = TRY(target.open_socket(false));
    send_promptly(socket);
    if (connect(socket.get(), target.get(), target.size()) != 0 && errno != EINPROGRESS) {
        return system_failure("connect to port", std::to_string(port));
    }
    return socket;
}

bool is_connected(const Fd& socket) {
    int error = 0;
    socklen_t size = sizeof error;
    return getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size) == 0 && (errno = error, error == 0);
}

Result<Fd> accept_connection(const Fd& listener) {
    auto socket = TRY(own(os::accept(listener), "accept a connection"));
    send_promptly(socket);
    return socket;
}

Result<std::pair<Fd, Fd>> make_loopback_pair() {
    const auto address_of = [](const Fd& socket, auto ask) {
        sockaddr_in address{};
        socklen_t size = sizeof address;
        ask(socket.get(), reinterpret_cast<sockaddr*>(&address), &size);
        return std::pair{ntohs(address.sin_port), address.sin_addr.s_addr};
    };
    const auto listener = TRY(listen_on_loopback(Family::ipv4, 0));
    auto near = TRY(dial_loopback(Family::ipv4, address_of(listener, getsockname).first));
    wait_for(listener.get(), POLLIN, 1000);
    auto far = TRY(accept_connection(listener));
    if (address_of(far, getpeername) != address_of(near, getsockname))
        return fail("another program took the connection");
    return std::pair{std::move(near), std::move(far)};
}

void reset_on_close(const Fd& socket) {
    const linger at_once{.l_onoff = 1, .l_linger = 0};
    setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

Result<Fd> listen_in(const Fd& folder, std::string_view name) {
    return os::with_address_in(folder, name, [&](const sockaddr_un& place) { return listen_at(Address(place), name); });
}

Result<Fd> connect_in(const Fd& folder, std::string_view name) {
    return os::with_address_in(folder, name,
                               [&](const sockaddr_un& place) { return connect_to(Address(place), name); });
}

Result<Fd> listen_abstract(std::string_view name) {
    return listen_at(abstract(name), name);
}

Result<Fd> connect_abstract(std::string_view name) {
    return connect_to(abstract(name), name);
}

}  // namespace berm
