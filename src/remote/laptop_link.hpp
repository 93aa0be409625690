#pragma once

// What a command on the rig knows of the laptop on which it was typed.

#include "protocol/rig_messages.hpp"

namespace berm::remote {

struct Laptop {
    protocol::RigLink::Peer link;  // it closes when the laptop is lost
    int socket = -1;               // the link's
    std::string rig;               // the laptop's name for this machine
    Path root;                     // the rig keeps each file of the laptop's at its own path beneath this
    protocol::LentTrust trust;
    Strings notices;  // on what the laptop has left out

    [[nodiscard]] Path on_rig(const Path& laptops) const { return root / laptops.normal().relative_to("/"); }
    [[nodiscard]] Path on_laptop(const Path& rigs) const {
        return root.contains(rigs) ? Path("/") / rigs.relative_to(root) : rigs;
    }
    // Returns once `berm serve` has the message.
    [[nodiscard]] Result<> send(const protocol::FromRig& message) const;
    // A Refused becomes the error.
    [[nodiscard]] Result<protocol::ToRig> receive() const;
};

void set_laptop(Laptop& laptop);
// Null for a command that was typed on this machine, and in a fork, which may outlive the call.
const Laptop* laptop();

// Has the laptop, if there is one, start to pass its standard input on.
void ask_for_input();
// One read of standard input. It fails once the laptop is lost, so that half an input never passes for the whole.
Result<std::string> read_input();

}  // namespace berm::remote
