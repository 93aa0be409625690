#include "boundary/network_policy.hpp"

#include <set>

namespace berm {
namespace {

// False for an address, and for the names that only a private network has.
bool may_be_public(const std::string& host) {
    constexpr std::array private_domains{".localhost", ".local", ".localdomain", ".internal", ".lan", ".arpa"};
    return contains(host, '.') && !IpAddress::parse(host) &&
           std::ranges::none_of(private_domains, [&](const char* domain) { return host.ends_with(domain); });
}

}  // namespace

std::optional<Grant> decide(const NetworkRules& rules, const Endpoint& endpoint) {
    std::set<Permit> permits;
    Strings posts;
    bool by_web = false;
    for (const auto& rule : rules.rules) {
        if (!rule.pattern.matches(endpoint)) continue;
        if (rule.is_web()) {
            by_web = rule.permit != Permit::revoked && may_be_public(endpoint.host);
            continue;
        }
        permits.insert(rule.permit);
        append(posts, rule.reading_posts);
        if (rule.permit != Permit::revoked) continue;
        permits.clear();
        posts.clear();
        by_web = false;
    }
    if (permits.empty()) return by_web ? std::optional(Grant{.download_only = true, .by_web = true}) : std::nullopt;
    return Grant{permits.contains(Permit::download) && !permits.contains(Permit::everything),
                 permits.contains(Permit::private_addresses), posts};
}

std::vector<Port> open_ports(const NetworkRules& rules, const std::string& host) {
    std::vector<Port> ports;
    for (const auto& rule : rules.rules) {
        if (!rule.pattern.matches_host(host)) continue;
        for (const auto port : rule.pattern.ports) {
            if (!contains(ports, port) && decide(rules, {host, port})) ports.push_back(port);
        }
    }
    return ports;
}

bool has_download_only(const NetworkRules& rules) {
    return std::ranges::any_of(rules.rules, [](const HostRule& rule) { return rule.permit == Permit::download; });
}

Result<> check_addresses(const std::vector<IpAddress>& resolved, const std::vector<IpAddress>& own) {
    for (const auto& address : resolved) {
        if (!address.is_public()) return refuse("it is at a private address");
        if (contains(own, address)) return refuse("it is at this machine's own address");
    }
    return {};
}

}  // namespace berm
