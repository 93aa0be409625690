#include "boundary/network_policy.hpp"

#include <set>

namespace berm {

std::optional<Grant> decide(const NetworkRules& rules, const Endpoint& endpoint) {
    std::set<Permit> permits;
    Strings posts;
    for (const auto& rule : rules.rules) {
        if (!rule.pattern.matches(endpoint)) continue;
        permits.insert(rule.permit);
        append(posts, rule.reading_posts);
        if (rule.permit != Permit::revoked) continue;
        permits.clear();
        posts.clear();
    }
    if (permits.empty()) return std::nullopt;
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
