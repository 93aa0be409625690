#pragma once

// The Plan of one service's sandbox: its image, and nothing of the user's or of the task's.

#include "task/services/provision.hpp"

namespace berm::services {

// The shares are left for `Mounts`. `empty` is an empty folder.
Result<Plan> plan_service(const Provided& service, const Plan& task, const Limits& limits, const Path& empty);

// Whether the image or the Compose file says that the service is a server.
bool declares_ports(const Provided& service);

struct Check {
    Strings command;  // empty if there is no check
    Duration interval{};
    Duration timeout{};
    Duration start_period{};
    std::uint32_t retries = 0;
};
Check check_of(const Provided& service);

int stop_signal_of(const Provided& service);

}  // namespace berm::services
