#pragma once

// Shows a running command in the user's terminal, and passes keys and signals on to its supervisor.

#include "protocol/terminal_messages.hpp"
#include "task/launch/launch.hpp"

namespace berm::cli {

// What this process is to the command that it shows.
enum class Role : std::uint8_t {
    owner,    // `run`: ending this process ends the task
    driver,   // `loop`: like an owner, but even a first Ctrl-C ends the task
    visitor,  // `exec`: ending this process ends only its own command
    watcher,  // `attach`: ending this process only detaches
};

struct Followed {
    int status = 0;              // to exit with
    bool ended_by_user = false;  // by a signal, `berm stop` or detaching
};

// Joins our streams and terminal to a command, until the command ends or we detach.
Result<Followed> follow(protocol::SupervisorLink& supervisor, const TaskName& name, Role role);

// Follows a launched task, or says how to reach it.
Result<int> follow_launched(Launched launched, Attachment attachment);

void announce_detached(const TaskName& name);

}  // namespace berm::cli
