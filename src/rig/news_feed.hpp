#pragma once

// Passes the notices of a laptop's tasks on to it, during any call.

#include <set>

#include "protocol/rig_messages.hpp"
#include "remote/news.hpp"

namespace berm::rig {

class NewsFeed {
public:
    NewsFeed(Loop& loop, protocol::RigLink::Peer laptop) : loop_(loop), laptop_(std::move(laptop)) {}

    // Starts with the command. True only for a message that is the feed's alone.
    bool handle(const protocol::ToRig& message);
    void look(bool is_first = false);

private:
    Loop& loop_;
    protocol::RigLink::Peer laptop_;
    std::optional<remote::NewsFolder> folder_;
    std::set<std::string> told_;
    Loop::Watch next_look_;
};

}  // namespace berm::rig
