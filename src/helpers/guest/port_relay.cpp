#include "helpers/guest/guest.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/process.hpp"
#include "base/sockets.hpp"
#include "base/units.hpp"

namespace berm::guest {
namespace {

void copy_stream(int from, int to) {
    for (std::string bytes; !(bytes = read_some(from).value_or("")).empty() && write_all(to, bytes);) {
    }
}

}  // namespace

int relay_streams(const Fd& socket) {
    fcntl(socket.get(), F_SETFL, 0);
    const auto sender = Child::fork([&] {
        copy_stream(STDIN_FILENO, socket.get());
        return shutdown(socket.get(), SHUT_WR);
    });
    if (sender) copy_stream(socket.get(), STDOUT_FILENO);
    return sender ? 0 : 1;
}

int relay_to_port(std::string_view port, const char* own_address) {
    const auto number = static_cast<std::uint16_t>(parse_port(port).value_or(Port{}));
    for (const char* address : {"127.0.0.1", "::1", own_address}) {
        if (address == nullptr) break;
        const auto server = dial_address(address, number);
        if (server && wait_for(server->get(), POLLOUT, 10'000) && is_connected(*server)) return relay_streams(*server);
    }
    return 1;
}

}  // namespace berm::guest
