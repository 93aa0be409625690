#pragma once

// Tells which requests make a model work, what each may cost at most, and what a count of tokens costs.

#include "helpers/gateway/http.hpp"
#include "helpers/gateway/meter/reply_reader.hpp"
#include "protocol/usage.hpp"

namespace berm::gateway {

enum class ModelRoute : std::uint8_t {
    other,
    free,       // such as counting tokens
    inference,  // the reply says what it cost
    batch,      // the work is done later, out of sight
};
// Short paths such as "/completion" name a model only at a host that is known to serve one.
ModelRoute route_of(std::string_view path, bool is_model_host);

struct ModelRequest {
    std::string model;  // with ":TIER" for a dearer tier of service
    std::int64_t bytes = 0;
    std::int64_t most_output = 0;
    bool is_readable = false;
    bool is_deferred = false;
    bool offers_tools = false;  // an agent's requests on the side, as for a title, offer none
    std::vector<Speech> news;

    static ModelRequest read(const Request& head, std::string_view body);
};

// One request's. `price` may be null.
Usage usage_for(const TokenCounts& counts, const Price* price);

}  // namespace berm::gateway
