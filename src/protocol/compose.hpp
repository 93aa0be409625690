#pragma once

// What berm takes from a Compose file. Nothing in it opens the host.

#include "protocol/documents.hpp"
#include "protocol/network_rules.hpp"

namespace berm {

struct ServiceMount {
    enum class Kind : std::uint8_t {
        volume,   // `source` is the volume's name, or empty for one of its own
        project,  // `source` is relative to the project; empty for its top
        memory,
        content,  // `source` is the text of a file
    };
    Kind kind{};
    std::string source;
    Path target;
    bool is_read_only = false;
};

struct Dependency {
    enum class Until : std::uint8_t { started, healthy, completed };
    std::string service;
    Until until{};
};

struct ServiceSpec {
    std::string name;
    Strings aliases;  // its other host names, in lower case
    std::string image;
    std::optional<ImageBuild> build;
    std::optional<Strings> entry_point;  // in place of the image's
    std::optional<Strings> command;
    Strings environment;  // NAME=VALUE
    std::string user;
    std::string directory;
    std::vector<PublishedPort> ports;  // `outer` is on the task's localhost
    std::vector<ServiceMount> mounts;
    HealthCheck health;
    std::vector<Dependency> dependencies;
    std::string shares_network_of;  // a service, which may be the task's
    bool restarts = false;
    std::string stop_signal;
};

struct Composition {
    std::vector<ServiceSpec> services;  // those that run beside the task, each after its dependencies
    // A devcontainer's own service, whose place the task takes. Only its names and its network count here.
    std::optional<ServiceSpec> task;
    Strings refused;      // ways into the host, as in "db: privileged"
    Strings unsupported;  // keys that are left out
    // The user has trusted its images and Dockerfiles. Otherwise images come with no login, and never from an engine.
    bool is_trusted = false;
};

}  // namespace berm
