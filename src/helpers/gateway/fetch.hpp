#pragma once

#include "helpers/gateway/connection.hpp"

// Requests that the gateway makes for itself.
namespace berm::gateway {

struct Fetched {
    unsigned status = 0;
    std::string body;
};

struct Fetch {
    Url url;
    std::string json;  // a body makes it a POST
    bool private_addresses = false;
    Duration patience = std::chrono::seconds(5);
};

Result<Fetched> fetch(const Shared& shared, const Fetch& wanted);

}  // namespace berm::gateway
