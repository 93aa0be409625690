#pragma once

#include "gateway/connection.hpp"
#include "gateway/http.hpp"
#include "rules/address.hpp"

namespace berm::gateway {

enum class Carries : std::uint8_t { opaque_bytes, plain_http, our_tls };

struct Destination {
    Endpoint endpoint;
    Carries carries{};
    bool private_addresses = false;
};

struct Upstream {
    Channel channel;
    Endpoint endpoint;
    const Url* http_proxy = nullptr;  // it takes whole URLs, and no tunnel

    Result<> send_head(Request request);
};

// Resolves, checks every address, and dials one that it checked; or goes through the host's proxy. An error that is a
// refusal, and not a failure, has the code answer_is_no.
Result<Upstream> open_upstream(const Shared& shared, Control& control, const Destination& destination,
                               Deadline deadline);

// The pure rule. `own` are this machine's addresses, which may well be public ones.
Result<> check_addresses(const std::vector<IpAddress>& resolved, const std::vector<IpAddress>& own);

std::string basic_credentials(const Url& url);

}  // namespace berm::gateway
