#pragma once

// Asks the kernel which TCP ports have a server, without connecting to any.

#include <set>
#include <string_view>

#include "base/address.hpp"
#include "base/units.hpp"

namespace berm::confine {

// Whether this is localhost's own address, or the one that means any.
bool stands_for_localhost(const IpAddress& address);

// The ports on which a connection to localhost would find a server, in this process's network namespace.
std::set<Port> ports_served_on_localhost();

// The same, from the text of /proc/net/tcp or tcp6.
std::set<Port> ports_served_in(std::string_view table);

}  // namespace berm::confine
