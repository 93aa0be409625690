#pragma once

#include "task/launch.hpp"
#include "tiers/tier.hpp"

namespace berm {

struct Supervision {
    const Project& project;
    const Tier& tier;
    Task& task;  // marked running, with a record that is not saved yet
    Plan plan;
    protocol::Wiring wiring;
    Attachment attachment;
    Fd layer_lease;
    bool layers_grew = false;
    bool is_quiet = false;  // the user did not ask for a task, so there is no summary
};

// The whole life of one sandbox: start it, serve it, and bring its work back. It runs in a process of its own, so that
// limits hold while the user's terminal is stopped, and the work returns when that terminal is killed.
void supervise(Supervision& supervision, Fd first_client);

}  // namespace berm
