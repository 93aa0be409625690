#pragma once

// As much of DNS as the guest's resolver needs, which never forwards a query.

#include <optional>

#include "base/address.hpp"
#include "base/fd.hpp"

namespace berm::guest {

struct DnsQuery {
    std::string name;
    bool wants_ipv4 = false;
    std::string head;  // the header and the question, which the reply repeats
};

Result<Fd> listen_for_queries(const char* address);
Result<DnsQuery> parse_dns_query(std::string_view packet);
// Without an address, the name does not exist. With one, the name has that address and no other record.
std::string dns_reply(const DnsQuery& query, const std::optional<IpAddress>& address);

}  // namespace berm::guest
