#pragma once

// Passes a connection's HTTP requests on one at a time, each through the filters of its host.

#include "helpers/gateway/upstream.hpp"

namespace berm::gateway {

// Refusals are answered and logged here, so there is no error to return.
void proxy_http(const Connection& connection, Channel& task, Carries carries);

}  // namespace berm::gateway
