#pragma once

// Brings the scripts, programs, files and variables that one hook's command needs, and says what it still lacks.

#include "agents/gathering.hpp"

namespace berm::agents {

struct Lack {
    std::string what;  // "~/guard.sh may hold a secret"
    std::string remedy;
    bool stops_command = true;  // the command cannot even begin
};

// Nothing where the command has all that berm can see it need. `command` is a shell's.
Result<std::optional<Lack>> bring_needs(Gathering& gathering, const HookFile& file, const std::string& command);

// Nothing where the sandbox can reach the URL.
std::optional<Lack> lack_of_address(AgentSetup& setup, std::string_view address);
// Nothing where the sandbox has what the laptop could not look for.
std::optional<Lack> lack_on_rig(AgentSetup& setup, const HookNeed& need);

std::string refusal_of_guard(const std::string& hook, const Lack& lack, const std::string& if_guard);

}  // namespace berm::agents
