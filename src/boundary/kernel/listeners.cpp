#include "boundary/kernel/listeners.hpp"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <charconv>
#include <cstring>

#include "base/files.hpp"

namespace berm::confine {
namespace {

// As the kernel holds an address. IPv4 has only the first word.
using AddressWords = std::array<std::uint32_t, 4>;

IpAddress address_in(const AddressWords& words, bool is_v4) {
    auto address = IpAddress::from_v4(words.data());
    if (!is_v4) std::memcpy(address.bytes.data(), words.data(), sizeof words);
    return address;
}

Result<> ask_for_listeners(std::uint8_t family, const AddressTest& counts, std::set<Port>& ports) {
    const auto link = TRY(own(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG), "ask for servers"));
    struct Query {
        nlmsghdr head;
        inet_diag_req_v2 body;
    };
    const Query query{
        {.nlmsg_len = sizeof(Query), .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
        {.sdiag_family = family, .sdiag_protocol = IPPROTO_TCP, .idiag_states = 1U << TCP_LISTEN}};
    TRY(check(send(link.get(), &query, sizeof query, 0), "ask for servers"));
    while (true) {
        std::array<char, 8192> buffer{};
        const auto size = recv(link.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
        if (size <= 0) return fail("the list of servers was cut short");
        struct {
            nlmsghdr head;
            union {
                inet_diag_msg socket;
                int error;
            };
        } reply{};
        for (std::size_t at = 0; std::cmp_less(at, size); at += NLMSG_ALIGN(reply.head.nlmsg_len)) {
            std::memcpy(&reply, &buffer.at(at), std::min(sizeof reply, buffer.size() - at));
            if (reply.head.nlmsg_type == NLMSG_DONE && reply.error == 0) return {};
            if (reply.head.nlmsg_type != SOCK_DIAG_BY_FAMILY || reply.head.nlmsg_len < sizeof reply)
                return fail("the kernel lists no servers");
            if (counts(address_in(std::to_array(reply.socket.id.idiag_src), family == AF_INET)))
                ports.insert(Port{ntohs(reply.socket.id.idiag_sport)});
        }
    }
}

template <class Number>
bool read_hex(std::string_view digits, Number& number) {
    return digits.size() == 2 * sizeof number &&
           std::from_chars(digits.begin(), digits.end(), number, 16).ptr == digits.end();
}

}  // namespace

bool stands_for_localhost(const IpAddress& address) {
    return contains(std::array{"0.0.0.0", "127.0.0.1", "::", "::1"}, address.str());
}

std::set<Port> ports_served_in(std::string_view table, const AddressTest& counts) {
    constexpr std::size_t word_digits = 8;
    std::set<Port> ports;
    for (const auto line : split(table, '\n')) {
        const auto fields = split(line, ' ');
        if (fields.size() < 4 || fields[3] != "0A") continue;
        const auto [address, port_digits] = cut(fields[1], ':');
        std::uint16_t port = 0;
        AddressWords words{};
        const bool is_v4 = address.size() == word_digits;
        bool is_sound = read_hex(port_digits, port) && (is_v4 || address.size() == words.size() * word_digits);
        for (std::size_t at = 0; is_sound && at < address.size(); at += word_digits)
            is_sound = read_hex(address.substr(at, word_digits), words.at(at / word_digits));
        if (is_sound && counts(address_in(words, is_v4))) ports.insert(Port{port});
    }
    return ports;
}

std::set<Port> ports_served_on(const AddressTest& counts) {
    std::set<Port> ports;
    for (const auto& [family, table] : {std::pair{AF_INET, "/proc/self/net/tcp"}, {AF_INET6, "/proc/self/net/tcp6"}}) {
        // gVisor and small kernels have only the table, which takes milliseconds to read.
        if (!ask_for_listeners(static_cast<std::uint8_t>(family), counts, ports))
            ports.merge(ports_served_in(contents_of(table), counts));
    }
    return ports;
}

}  // namespace berm::confine
