#pragma once

// An IP address, and whether it is public: the test that keeps a task away from private networks.

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace berm {

// IPv4 is held in its IPv6 form, ::ffff:a.b.c.d, so that one address has one value.
struct IpAddress {
    std::array<std::uint8_t, 16> bytes{};

    // Takes only the usual spellings: four decimal parts, or IPv6 without brackets.
    static std::optional<IpAddress> parse(const std::string& text);
    static IpAddress from_v4(const void* four_bytes);

    [[nodiscard]] bool is_v4() const;
    [[nodiscard]] std::string str() const;
    // Takes "10.0.0.0/8" or "fc00::/7". False for anything else.
    [[nodiscard]] bool is_in(std::string_view network) const;
    [[nodiscard]] bool is_loopback() const;
    // False for loopback, link-local, private, carrier-grade, multicast and reserved addresses, and for IPv6 forms that
    // carry such an IPv4 address. The ranges kept for documentation count as public.
    [[nodiscard]] bool is_public() const;

    bool operator==(const IpAddress&) const = default;
};

}  // namespace berm
