#pragma once

// What a session does for `berm cp`, for a pasted path and for ssh.

#include "protocol/guest_roles.hpp"

namespace berm::guest {

// For a role that ends in a program of the sandbox: prepares this process, and returns the program's words. Empty for
// the other roles.
Result<Strings> program_for(const protocol::RoleCall& call, Strings& environment);

// Plays one of the other roles on the standard streams. Returns the status to exit with.
int play_role(const protocol::RoleCall& call, const Strings& environment);

}  // namespace berm::guest
