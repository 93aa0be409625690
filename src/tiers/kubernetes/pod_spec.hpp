#pragma once

// The pod that berm asks a cluster for, and the check that the cluster made it unchanged.

#include <map>

#include "boundary/plan.hpp"
#include "settings/settings.hpp"

namespace berm::kubernetes {

constexpr const char* first_container = "first";
constexpr const char* sidecar_container = "keeper";
constexpr const char* task_container = "task";

// A part of the pod's volume, as the task's container has it.
struct PodMount {
    Path place;
    bool is_writable = false;
};
using PodMounts = std::map<Path, PodMount>;

struct PodWish {
    std::string name;
    std::uint32_t uid = 0;
    PodMounts mounts;
    Bytes given;  // the size of its files at the start
    std::chrono::seconds lifetime{};
};

// Returns JSON.
std::string describe_pod(const Plan& plan, const Settings& settings, const PodWish& wish);
// A cluster's webhooks may change a pod as it is made. Refuses a pod that has gained a way out.
Result<> check_admitted(std::string_view asked, std::string_view admitted);

// Runs the sidecar's copy of the guest.
Strings sidecar_command(const char* part);

}  // namespace berm::kubernetes
