#pragma once

#include "task/launch.hpp"
#include "tiers/tier.hpp"

namespace berm {

enum class Purpose : std::uint8_t {
    work,
    round,  // of a loop, which sums up by itself
    login,  // the user did not ask for a task, so there is no summary
    // These two leave the task's record and branch alone, and nobody can reach into them.
    setup,
    verify,
};

struct Supervision {
    const Project& project;
    const Tier& tier;
    Task& task;  // marked running, with a record that may not be saved yet
    Plan plan;
    protocol::Wiring wiring;
    Attachment attachment;
    Fd layer_lease;
    bool layers_grew = false;
    Purpose purpose = Purpose::work;
    Path state;       // the tier's folder
    Path kept_layer;  // where setup's work goes, if it succeeds
    bool is_unlogged = false;

    [[nodiscard]] bool is_aside() const { return purpose == Purpose::setup || purpose == Purpose::verify; }
};

// The whole life of one sandbox: start it, serve it, and bring its work back. It runs in a process of its own, so that
// limits hold while the user's terminal is stopped, and the work returns when that terminal is killed.
Result<Launched> start_supervisor(Supervision supervision);

}  // namespace berm
