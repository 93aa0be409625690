#include "protocol/network_rules.hpp"

#include "base/address.hpp"

namespace berm {
namespace {

// As curl and Go read NO_PROXY.
bool is_exempt(std::string_view entry, const Endpoint& endpoint) {
    if (entry == "*") return true;
    if (const auto address = IpAddress::parse(endpoint.host); address && address->is_in(entry)) return true;
    entry.remove_prefix(std::min(entry.find_first_not_of("*."), entry.size()));
    const auto domain = HostPattern::parse(entry);
    return domain && (domain->matches(endpoint) || HostPattern{"*." + domain->host, domain->ports}.matches(endpoint));
}

}  // namespace

NetworkRules NetworkRules::without_web() const {
    auto named = *this;
    std::erase_if(named.rules, std::mem_fn(&HostRule::is_web));
    return named;
}

const Url* HostNetwork::proxy_for(const Endpoint& endpoint, bool plain_http) const {
    const auto address = IpAddress::parse(endpoint.host);
    const auto& proxy = plain_http ? http_proxy : https_proxy;
    if (!proxy.is_set() || endpoint.host == "localhost" || (address && address->is_loopback())) return nullptr;
    return std::ranges::any_of(no_proxy, [&](const auto& entry) { return is_exempt(entry, endpoint); }) ? nullptr
                                                                                                        : &proxy;
}

Result<PublishedPort> PublishedPort::parse(std::string_view text) {
    const auto [outer, inner] = cut(text, ':');
    if (contains(outer, '.') || contains(inner, ':'))
        return fail("give PORT or PORT:INNER. A port is published on the host's loopback only");
    const auto outer_port = TRY(parse_port(outer));
    return PublishedPort{outer_port, contains(text, ':') ? TRY(parse_port(inner)) : outer_port};
}

}  // namespace berm
