#pragma once

// Which connections a task may have: the rules by name and port, and the check of the addresses behind a name.

#include "base/address.hpp"
#include "protocol/network_rules.hpp"

namespace berm {

// What the rules say of one endpoint.
struct Grant {
    bool download_only = false;
    bool private_addresses = false;
    Strings reading_posts;
    bool by_web = false;  // only `@web` allows it, so the user never named the host

    [[nodiscard]] bool covers(const Grant& other) const {
        return (!download_only || other.download_only) && (private_addresses || !other.private_addresses);
    }
};

// Nothing where the rules do not allow the endpoint.
std::optional<Grant> decide(const NetworkRules& rules, const Endpoint& endpoint);
std::vector<Port> open_ports(const NetworkRules& rules, const std::string& host);
bool has_download_only(const NetworkRules& rules);

// Refuses a host if any of its addresses is private. `own` are this machine's addresses, which may well be public ones.
Result<> check_addresses(const std::vector<IpAddress>& resolved, const std::vector<IpAddress>& own);

}  // namespace berm
