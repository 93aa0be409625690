#pragma once

// Asks the kernel which TCP ports have a server, without connecting to any.

#include <functional>
#include <set>
#include <string_view>

#include "base/address.hpp"
#include "base/units.hpp"

namespace berm::confine {

// Whether this is localhost's own address, or the one that means any.
bool stands_for_localhost(const IpAddress& address);

// The ports with a server on an address that counts, in this process's network namespace.
using AddressTest = std::function<bool(const IpAddress&)>;
std::set<Port> ports_served_on(const AddressTest& counts);
inline std::set<Port> ports_served_on_localhost() {
    return ports_served_on(stands_for_localhost);
}

// The same, from the text of /proc/net/tcp or tcp6.
std::set<Port> ports_served_in(std::string_view table, const AddressTest& counts = stands_for_localhost);

}  // namespace berm::confine
