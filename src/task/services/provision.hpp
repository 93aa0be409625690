#pragma once

// Gets the images of a Compose file's services, and refuses what the tier cannot run, before anything starts.

#include "task/store/project.hpp"

namespace berm::services {

struct Provided {
    ServiceSpec spec;
    Image image;
};

struct Provision {
    std::vector<Provided> services;
    std::optional<ServiceSpec> task;  // the service whose place the task takes

    // What setup's layer depends on, since it holds the volumes.
    [[nodiscard]] Strings key() const;
};

// Empty where the configuration names no services.
Result<Provision> provide(const Project& project, const Repository& repository, const Configuration& configuration,
                          const Tier& tier, bool afresh = false);

// Gives the task's own plan its place among the services.
void make_room(Plan& plan, const Provision& provision, const Tier& tier);
// A service's part of the limits of a plan that `make_room` has fitted.
Limits limits_beside(const Plan& task, const Provision& provision, const Tier& tier);

}  // namespace berm::services
