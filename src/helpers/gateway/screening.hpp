#pragma once

#include <functional>

#include "helpers/gateway/http.hpp"

namespace berm::gateway {

// Checks a whole body, and returns what to send in its place.
using BodyCheck = std::function<Result<std::string>(std::string)>;

// What a filter wants done with a request that it has not refused.
struct Screening {
    BodyCheck request_body;  // without one, the body streams
    std::size_t longest_request_body = 0;
    BodyCheck reply_body;
};

}  // namespace berm::gateway
