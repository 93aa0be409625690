#pragma once

#include "helpers/gateway/upstream.hpp"

namespace berm::gateway {

// Passes requests on one at a time, each through the filters of its host. It answers and logs its own refusals.
void proxy_http(const Connection& connection, Channel& task, Carries carries);

}  // namespace berm::gateway
