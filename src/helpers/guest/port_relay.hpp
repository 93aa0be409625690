#pragma once

#include <string_view>

namespace berm::guest {

// Run in one of the task's own containers, which have no network: joins the standard streams to a port of the
// container's loopback. Returns the status to exit with.
int relay_to_port(std::string_view port);

}  // namespace berm::guest
