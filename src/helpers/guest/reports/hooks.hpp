#pragma once

#include "base/path.hpp"
#include "protocol/guest_messages.hpp"

namespace berm::guest {

// Writes the hooks of presets/runners/ and the shims, and adds the variables that make test runners load them. A hook
// that cannot be written is left out, and the command runs without it.
void install_hooks(protocol::Spawn& spawn, std::vector<Path> virtual_environments);

}  // namespace berm::guest
