#pragma once

// Bridges and veth pairs in this process's network namespace.

#include "protocol/helper_messages.hpp"

namespace berm::guest {

// The outer end goes to the namespace of process 1, which is the switch.
Result<> add_link(const protocol::AddLink& wish);
Result<> join_bridge(const protocol::JoinBridge& wish);
Result<> remove_link(const std::string& name);

}  // namespace berm::guest
