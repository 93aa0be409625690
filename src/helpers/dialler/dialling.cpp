#include "helpers/dialler/dialling.hpp"

#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <cstring>

#include "base/sockets.hpp"
#include "boundary/network_policy.hpp"

namespace berm::dialler {
namespace {

// Where IPv6 is broken, IPv4 should not wait long for it.
constexpr Duration head_start{250};
constexpr std::size_t most_attempts = 8;

void add_address(const sockaddr* given, std::vector<IpAddress>& addresses) {
    if (given == nullptr) return;
    if (given->sa_family == AF_INET)
        addresses.push_back(IpAddress::from_v4(&reinterpret_cast<const sockaddr_in*>(given)->sin_addr));
    if (given->sa_family == AF_INET6)
        std::memcpy(addresses.emplace_back().bytes.data(), &reinterpret_cast<const sockaddr_in6*>(given)->sin6_addr,
                    sizeof(in6_addr));
}

// Afresh for each connection, so that an address that changes is followed.
Result<std::vector<IpAddress>> resolve(const std::string& host) {
    const addrinfo hints{.ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &found); error != 0)
        return fail("the host cannot look {} up: {}", host, gai_strerror(error));
    std::vector<IpAddress> addresses;
    for (const auto* entry = found; entry != nullptr; entry = entry->ai_next) add_address(entry->ai_addr, addresses);
    freeaddrinfo(found);
    return addresses;
}

Result<std::vector<IpAddress>> own_addresses() {
    ifaddrs* found = nullptr;
    TRY(check(getifaddrs(&found), "list this machine's addresses"));
    std::vector<IpAddress> addresses;
    for (const auto* entry = found; entry != nullptr; entry = entry->ifa_next) add_address(entry->ifa_addr, addresses);
    freeifaddrs(found);
    return addresses;
}

// A server that vanishes in silence must not hold a thread for ever.
void keep_alive(const Fd& socket) {
    const int on = 1;
    const int idle_seconds = 120;
    setsockopt(socket.get(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    setsockopt(socket.get(), IPPROTO_TCP, TCP_KEEPIDLE, &idle_seconds, sizeof idle_seconds);
}

// Attempts overlap, and alternate between the families. The first to connect wins. They end if the asker hangs up.
Result<Fd> dial_any(std::vector<IpAddress> addresses, Port port, const Fd& asker, Clock::time_point deadline) {
    std::vector<Fd> attempts;
    std::vector<pollfd> watched{{asker.get(), POLLIN, 0}};
    Error last{"it has no address"};
    for (std::size_t open = 0; watched.front().revents == 0;) {
        const bool more = !addresses.empty() && attempts.size() < most_attempts;
        if (more) {
            const auto address = addresses.front();
            addresses.erase(addresses.begin());
            const auto other = std::ranges::find(addresses, !address.is_v4(), &IpAddress::is_v4);
            if (other != addresses.end()) std::iter_swap(addresses.begin(), other);
            auto socket = dial_address(address.str(), static_cast<std::uint16_t>(port));
            if (!socket) {
                last = socket.error();
                continue;
            }
            watched.push_back({attempts.emplace_back(std::move(*socket)).get(), POLLOUT, 0});
            ++open;
        }
        const auto left = std::chrono::ceil<Duration>(deadline - Clock::now());
        if (open == 0) break;
        if (left.count() <= 0) return fail("it did not answer in time");
        poll(watched.data(), watched.size(), static_cast<int>((more ? std::min(left, head_start) : left).count()));
        for (std::size_t index = 1; index < watched.size(); ++index) {
            if (watched[index].revents == 0) continue;
            if (is_connected(attempts[index - 1])) return std::move(attempts[index - 1]);
            last = system_failure("connect").value();
            watched[index].fd = -1;
            --open;
        }
    }
    return Failure(last);
}

}  // namespace

Result<Fd> dial(const protocol::Dial& wanted, const HostNetwork& host, const Fd& asker) {
    const auto deadline = Clock::now() + std::min<Duration>(wanted.patience, std::chrono::hours(1));
    const auto& endpoint = wanted.endpoint;
    const auto* proxy = host.proxy_for(endpoint, wanted.is_plain_http);
    auto addresses = resolve(endpoint.host);
    // Behind a proxy, outside names often do not resolve here. Then the address is the proxy's to judge.
    if (!addresses && proxy == nullptr) return Failure(addresses.error());
    if (addresses && !wanted.private_addresses) {
        const auto own = TRY(own_addresses());
        TRY(check_addresses(*addresses, own));
    }
    if (proxy != nullptr) addresses = TRY(resolve(proxy->endpoint.host));
    auto socket = dial_any(*addresses, proxy != nullptr ? proxy->endpoint.port : endpoint.port, asker, deadline);
    if (!socket) return fail("{}{}", proxy != nullptr ? "the host's proxy: " : "", socket.error().message);
    keep_alive(*socket);
    return socket;
}

}  // namespace berm::dialler
