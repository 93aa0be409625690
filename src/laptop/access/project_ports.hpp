#pragma once

// The ports that a project's devcontainer forwards. The rig records the trust in that file, and the laptop cannot go by
// its word. So `berm trust` also has the laptop read the ports itself, and ask for them.

#include "laptop/call.hpp"

namespace berm::laptop {

std::unique_ptr<CallPart> project_ports_part(Call& call);

// Whether the user has accepted this port of the laptop's for every task of the call's project.
bool is_projects_port(const Call& call, Port outer);

}  // namespace berm::laptop
