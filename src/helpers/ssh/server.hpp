#pragma once

// An ssh server for one connection from the user's own client. It runs on the host, so that a task never speaks ssh,
// and it has nothing that leads towards the host: no agent, no X11, no listener and no tunnel device.

#include "base/path.hpp"

namespace berm::ssh {

// Serves the standard streams until the client goes. `socket` is the supervisor's, and `key_file` is made if missing.
Result<> serve(const Path& socket, const Path& key_file);

}  // namespace berm::ssh
