#pragma once

// The whole life of one sandbox: start it, serve it, and bring its work back. A supervisor is a process of its own, so
// that limits hold while the user's terminal is stopped, and the work returns when that terminal is killed.

#include "task/services/provision.hpp"
#include "task/supervisor/gateway_process.hpp"

namespace berm {

enum class Attachment : std::uint8_t { attached, detached };

enum class Purpose : std::uint8_t {
    work,
    round,  // of a loop, which sums up by itself
    login,  // the user did not ask for a task, so there is no summary
    // These have no export: they leave the task's record and branch alone, and nobody can reach into them.
    setup,
    packages,
    build,
    verify,
};

constexpr bool has_export(Purpose purpose) {
    return purpose < Purpose::setup;
}

constexpr bool makes_image(Purpose purpose) {
    return purpose == Purpose::packages || purpose == Purpose::build;
}

// Whether what the sandbox wrote becomes a layer for later ones.
constexpr bool keeps_layer(Purpose purpose) {
    return purpose == Purpose::setup || makes_image(purpose);
}

constexpr bool has_services(Purpose purpose) {
    return purpose == Purpose::work || purpose == Purpose::round || purpose == Purpose::setup ||
           purpose == Purpose::verify;
}

// All that a supervisor is given.
struct Supervision {
    const Project& project;
    const Tier& tier;
    const Settings& settings;
    Task& task;  // marked running, with a record that may not be saved yet
    const Plan plan;
    Gateway gateway;
    protocol::Wiring wiring;
    Attachment attachment;
    Purpose purpose;
    Path state;       // the tier's folder
    Path kept_layer;  // where setup's work goes, if it succeeds
    Fd layer_lease;
    bool layers_grew = false;
    bool is_unlogged = false;
    services::Provision services;
    std::string
        pins;  // for `git update-ref --stdin`: the refs that keep what the task was given from garbage collection
};

// A supervisor that has been started, and the way to it.
struct Launched {
    TaskName name;
    Fd supervisor;
    pid_t process = 0;
    std::vector<HelperProcess> helpers;  // the supervisor ends them, and only this process can reap them
};

Result<Launched> start_supervisor(Supervision& supervision);

}  // namespace berm
