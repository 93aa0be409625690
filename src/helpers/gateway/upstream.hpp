#pragma once

#include "helpers/gateway/connection.hpp"
#include "helpers/gateway/http.hpp"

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

// Has the dialler connect, to the host or to the host's proxy. An error that is a
// refusal, and not a failure, has the code answer_is_no.
Result<Upstream> open_upstream(const Shared& shared, Control& control, const Destination& destination,
                               Deadline deadline);

std::string basic_credentials(const Url& url);

}  // namespace berm::gateway
