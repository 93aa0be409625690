#pragma once

// How it is told that a service ran and failed, as a change to the project's files can make it.

namespace berm::services {

// The code of the error. Its message ends with the reason, after the service's last lines.
constexpr int service_failed = -40;

// The summary of setup or a clean room. It has no words of the service's, which may have read held-out tests.
constexpr const char* kept_from_running =
    "a service of the Compose file failed. --compose-service runs only those that you name";

}  // namespace berm::services
