#include "helpers/guest/dns.hpp"

#include <arpa/inet.h>

#include "base/text.hpp"

namespace berm::guest {

using namespace std::string_view_literals;

Result<Fd> listen_for_queries(const char* address) {
    auto resolver = TRY(own(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "open a socket"));
    const int on = 1;
    setsockopt(resolver.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    const sockaddr_in place{.sin_family = AF_INET, .sin_port = htons(53), .sin_addr = {inet_addr(address)}};
    TRY(check(bind(resolver.get(), reinterpret_cast<const sockaddr*>(&place), sizeof place), "start the resolver"));
    return resolver;
}

Result<DnsQuery> parse_dns_query(std::string_view packet) {
    constexpr std::size_t header_size = 12;
    const auto bad = fail("not a query");
    if (packet.size() <= header_size || (packet[2] & 0xf8) != 0 || packet.substr(4, 2) != "\0\1"sv) return bad;
    Strings labels;
    auto rest = packet.substr(header_size);
    while (!rest.empty() && rest.front() != 0) {
        // A longer label would be a pointer, which no question needs.
        const std::size_t length = static_cast<unsigned char>(rest.front());
        if (length > 63 || length >= rest.size()) return bad;
        labels.emplace_back(rest.substr(1, length));
        if (contains(labels.back(), '.')) return bad;
        rest.remove_prefix(length + 1);
    }
    if (rest.size() < 5 || join(labels, ".").size() > 253) return bad;
    // apt asks where the service _http._tcp.HOST is. That is a question about HOST, and there is never an answer.
    if (rest.substr(1, 2) == "\0\x21"sv && labels.size() > 2 && labels[1] == "_tcp")
        labels.erase(labels.begin(), labels.begin() + 2);
    const auto name = lower_case(join(labels, "."));
    return DnsQuery{name, rest.substr(1, 4) == "\0\1\0\1"sv,
                    std::string(packet.substr(0, packet.size() - rest.size() + 5))};
}

std::string dns_reply(const DnsQuery& query, const std::optional<IpAddress>& address) {
    auto reply = query.head;
    reply[2] = static_cast<char>(0x84 | (reply[2] & 1));  // an answer, with authority
    reply[3] = address ? '\x80' : '\x83';
    reply.replace(6, 6, 6, '\0');
    if (!address || !query.wants_ipv4) return reply;
    reply[7] = 1;
    // The record points back at the name, and lives for a second, so that a change of the rules shows at once.
    reply += "\xc0\x0c\0\1\0\1\0\0\0\1\0\4"sv;
    return reply.append(address->bytes.begin() + 12, address->bytes.end());
}

}  // namespace berm::guest
