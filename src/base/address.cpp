#include "base/address.hpp"

#include <arpa/inet.h>

#include <cstring>

#include "base/text.hpp"

namespace berm {
namespace {

constexpr std::size_t v4_offset = 12;
// The last is Azure's own service for its machines.
constexpr std::array inner_v4_networks{"0.0.0.0/8",      "10.0.0.0/8",    "100.64.0.0/10",   "127.0.0.0/8",
                                       "169.254.0.0/16", "172.16.0.0/12", "192.0.0.0/24",    "192.168.0.0/16",
                                       "198.18.0.0/15",  "224.0.0.0/3",   "168.63.129.16/32"};

}  // namespace

std::optional<IpAddress> IpAddress::parse(const std::string& text) {
    IpAddress address;
    if (contains(text, '\0')) return std::nullopt;
    if (inet_pton(AF_INET6, text.c_str(), address.bytes.data()) == 1) return address;
    if (in_addr v4{}; inet_pton(AF_INET, text.c_str(), &v4) == 1) return from_v4(&v4);
    return std::nullopt;
}

IpAddress IpAddress::from_v4(const void* four_bytes) {
    IpAddress address;
    address.bytes[10] = address.bytes[11] = 0xff;
    std::memcpy(&address.bytes[v4_offset], four_bytes, 4);
    return address;
}

bool IpAddress::is_v4() const {
    return *this == from_v4(&bytes[v4_offset]);
}

std::string IpAddress::str() const {
    std::array<char, INET6_ADDRSTRLEN> text{};
    return inet_ntop(is_v4() ? AF_INET : AF_INET6, &bytes.at(is_v4() ? v4_offset : 0), text.data(), text.size());
}

bool IpAddress::is_in(std::string_view network) const {
    const auto [first, length] = cut(network, '/');
    const auto base = parse(std::string(first));
    const auto bits = parse_unsigned(length).value_or(129) + (contains(first, ':') ? 0 : 96);
    if (!base || bits > 128) return false;
    for (std::size_t bit = 0; bit < bits; ++bit) {
        if (((bytes.at(bit / 8) ^ base->bytes.at(bit / 8)) & (0x80U >> (bit % 8))) != 0) return false;
    }
    return true;
}

bool IpAddress::is_loopback() const {
    return is_in("127.0.0.0/8") || is_in("::1/128");
}

bool IpAddress::is_public() const {
    if (is_v4()) return std::ranges::none_of(inner_v4_networks, [this](const char* network) { return is_in(network); });
    if (is_in("64:ff9b::/96")) return from_v4(&bytes[v4_offset]).is_public();  // NAT64
    if (is_in("2002::/16")) return from_v4(&bytes[2]).is_public();             // 6to4
    return is_in("2000::/3") && !is_in("2001::/23");                           // Teredo and its like
}

}  // namespace berm
