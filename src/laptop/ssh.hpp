#pragma once

// Reaches a rig through the user's own ssh, with their configuration.

#include "base/host.hpp"
#include "base/process.hpp"

namespace berm::laptop {

Result<> check_rig_name(std::string_view rig);

// Runs `script`, a line for the shell of the rig's user.
Result<Invocation> ssh_to(const Host& host, const std::string& rig, const std::string& script);
// A script that runs berm as the user's login would, with the keys and the PATH of their profile. `words` need no
// quotes.
std::string berm_on_rig(std::string_view words);

// ssh, running `berm serve`. It ends once `input` is closed.
struct Connection {
    Fd input;  // takes whole frames
    Fd output;
    Fd errors;
    Child relay;  // exits with ssh's status
};
Result<Connection> connect_to(const Host& host, const std::string& rig);

}  // namespace berm::laptop
