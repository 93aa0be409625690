#pragma once

#include "protocol/terminal_messages.hpp"
#include "task/launch/launch.hpp"

namespace berm::cli {

// What this process is to the command that it shows.
enum class Role : std::uint8_t {
    owner,    // `run`: when it is ended, so is the task
    driver,   // `loop`: the same, and a first Ctrl-C is not left to the command
    visitor,  // `exec`: when it is ended, so is its own command
    watcher,  // `attach`: it comes and goes
};

struct Followed {
    int status = 0;              // to exit with
    bool ended_by_user = false;  // by a signal, `berm stop` or detaching
};

// Joins our streams and terminal to a command, until that ends or we detach.
Result<Followed> follow(protocol::SupervisorLink& supervisor, const TaskName& name, Role role);

// Follows a launched task, or says how to reach it.
Result<int> follow_launched(Launched launched, Attachment attachment);

void announce_detached(const TaskName& name);

}  // namespace berm::cli
