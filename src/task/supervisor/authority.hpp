#pragma once

// Makes a task's certificate authority. The sandbox needs its certificate before it starts, and the gateway, which
// takes far longer to start than this, is needed only at the first connection.

#include "protocol/network_rules.hpp"

namespace berm {

// A new P-256 key, and a certificate for it that holds from a day before `now` to a year after.
Authority make_authority(Timestamp now);

}  // namespace berm
