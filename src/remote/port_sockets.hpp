#pragma once

// A port that is published to a laptop takes no port of the rig. It is a socket in the task's folder, which `berm
// serve` connects to.

#include "base/fd.hpp"
#include "protocol/network_rules.hpp"

namespace berm::remote {

Path port_socket(const Path& task_folder, PublishedPort port);
std::vector<PublishedPort> ports_in(const Path& task_folder);
// Takes the place of any socket for the same port of the laptop's.
Result<Fd> listen_for_laptop(const Path& task_folder, PublishedPort port);

// Has the laptop, if there is one, reach a task's published ports for the rest of the call.
void show_ports_of(const Path& task_folder);

}  // namespace berm::remote
