#include "helpers/guest/port_watch.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include <atomic>
#include <cstring>

#include "base/address.hpp"
#include "boundary/kernel/listeners.hpp"
#include "helpers/guest/caller.hpp"
#include "helpers/guest/notifications.hpp"

namespace berm::guest {
namespace {

constexpr Duration time_between_ticks = std::chrono::seconds(1);
// A scan of ports, or a suite with a server for each test, must not be slowed.
constexpr std::size_t most_looks_a_tick = 32;
// From here on the kernel picks the ports, as it does for a test's server.
constexpr Port first_picked_port{32768};

// The fast lane reads this too.
std::atomic<bool>& was_ever_served(Port port) {
    static std::array<std::atomic<bool>, 65536> ports;
    return ports.at(static_cast<std::size_t>(port));
}

// A resolver connects a datagram socket to each address of a name, only to sort them.
bool is_for_datagrams(const seccomp_notif& request) {
    const auto socket = copy_descriptor(static_cast<pid_t>(request.pid), static_cast<int>(request.data.args[0]));
    int type = 0;
    socklen_t size = sizeof type;
    return getsockopt(socket.get(), SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type != SOCK_STREAM;
}

}  // namespace

std::optional<Port> doubtful_port_of(const seccomp_notif& request) {
    const auto given = read_socket_address(request);
    if (!given || (given->sin6_family != AF_INET && given->sin6_family != AF_INET6)) return std::nullopt;
    // An IPv4 address lies where IPv6 has its flow label.
    auto address = IpAddress::from_v4(&given->sin6_flowinfo);
    if (given->sin6_family == AF_INET6) std::memcpy(address.bytes.data(), &given->sin6_addr, address.bytes.size());
    const Port port{ntohs(given->sin6_port)};
    return !was_ever_served(port) && confine::stands_for_localhost(address) ? std::optional(port) : std::nullopt;
}

void PortWatch::start() {
    timer_ = loop_.after(time_between_ticks, [this] { tick(); });
}

std::set<Port> PortWatch::look() {
    auto served = confine::ports_served_on_localhost();
    for (const auto port : served) was_ever_served(port) = true;
    // A script may well try its own server's port until that server is up.
    std::erase_if(known_.refused, [&](Port port) { return served.contains(port); });
    return served;
}

void PortWatch::note_connect(const seccomp_notif& request) {
    const auto port = doubtful_port_of(request);
    if (!port || looks_ >= most_looks_a_tick || is_for_datagrams(request)) return;
    ++looks_;
    if (look().contains(*port) || contains(known_.refused, *port)) return;
    if (known_.refused.size() == protocol::most_reported_ports) known_.refused.erase(known_.refused.begin());
    known_.refused.push_back(*port);
}

void PortWatch::tick() {
    const auto begun = Clock::now();
    const auto served = look();
    known_.served.clear();
    for (const auto port : std::exchange(served_before_, served)) {
        if (served.contains(port) && port < first_picked_port && !is_guests_(port) &&
            known_.served.size() < protocol::most_reported_ports)
            known_.served.push_back(port);
    }
    looks_ = 0;
    report();
    // Where looking is slow, it still takes only a hundredth of the time.
    timer_->due =
        begun + std::clamp<Clock::duration>(100 * (Clock::now() - begun), time_between_ticks, 5 * time_between_ticks);
}

void PortWatch::report() {
    if (known_ != reported_) host_.send(reported_ = known_);
}

}  // namespace berm::guest
