#pragma once

// Tells the laptop which ports the command's tasks have published, and joins the laptop's connections to them.

#include <set>

#include "protocol/connections.hpp"
#include "protocol/rig_messages.hpp"

namespace berm::rig {

class PortRelay {
public:
    PortRelay(Loop& loop, protocol::RigLink::Peer laptop) : loop_(loop), laptop_(std::move(laptop)) {}

    void show(const Path& task_folder);
    // False if the message is not about a connection.
    Result<bool> handle(protocol::ToRig& message);
    // Once the command has ended: passes on what a task that has ended sent last.
    void finish();

private:
    // Returns how many ports there are.
    std::size_t look();
    [[nodiscard]] Result<Fd> connect(const Endpoint& wanted) const;

    Loop& loop_;
    protocol::RigLink::Peer laptop_;
    protocol::Streams streams_{loop_, laptop_};
    protocol::Connections connections_{loop_, laptop_, streams_, protocol::Connections::Side::guest};
    std::set<Path> folders_;
    std::vector<Path> told_;
    Loop::Watch next_look_;
};

}  // namespace berm::rig
