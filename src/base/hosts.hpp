#pragma once

// Host names, endpoints, URLs and the host patterns of network rules, each parsed into one spelling.

#include "base/text.hpp"
#include "base/units.hpp"

namespace berm {

constexpr Port http_port{80};
constexpr Port https_port{443};

// The one spelling of a host: in lower case with no final dot, or an address as inet_ntop writes it.
Result<std::string> normal_host(std::string_view text);

struct Endpoint {
    std::string host;  // as normal_host spells it
    Port port{};

    [[nodiscard]] std::string str() const;
};

struct Url {
    bool secure = false;
    Endpoint endpoint;
    std::string credentials;  // what came before '@', still encoded
    std::string path;

    // Takes http and https. An error never shows the text, which may hold a password.
    static Result<Url> parse(std::string_view text);
    [[nodiscard]] bool is_set() const { return !endpoint.host.empty(); }
    // Without the credentials.
    [[nodiscard]] std::string str() const;
};

struct HostPattern {
    std::string host;         // as normal_host spells it, perhaps after "*."
    std::vector<Port> ports;  // empty matches any

    // Takes HOST[:PORT], *.HOST[:PORT] and [IPV6][:PORT].
    static Result<HostPattern> parse(std::string_view text);
    // "*.example.com" matches "a.example.com", but neither "example.com" nor "badexample.com".
    [[nodiscard]] bool matches_host(std::string_view name) const;
    [[nodiscard]] bool matches(const Endpoint& endpoint) const;
};

}  // namespace berm

BERM_FORMAT_AS_TEXT(berm::Endpoint);
BERM_FORMAT_AS_TEXT(berm::Url);
