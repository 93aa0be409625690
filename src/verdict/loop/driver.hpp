#pragma once

// Rounds of work and verification. The process that drives them holds the task throughout, and each sandbox has a
// supervisor of its own.

#include "task/launch/headless.hpp"

namespace berm {

struct Looping {
    protocol::Wiring wiring;
    Attachment attachment = Attachment::attached;
    // Shows a round until it ends.
    std::function<Result<Collected>(Launched)> follow;
    bool notifies = true;  // an attempt leaves that to its main task
};

// Runs the verify command on a new loop's start. An error if it cannot even run.
Result<> check_start(const Project& project, Task& task);
// Goes on from wherever the record says that the loop is. True if every step passed.
Result<bool> drive_loop(const Project& project, Task& task, const Looping& looping);

}  // namespace berm
