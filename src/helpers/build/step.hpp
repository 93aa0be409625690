#pragma once

// The OCI runtime for RUN steps. Unlike runc, it needs only one user id, and leaves a step in the gateway's network.

#include "base/result.hpp"
#include "base/text.hpp"

namespace berm::build {

// Holds Buildah's storage. No step sees it.
constexpr const char* work_folder = "/var/tmp/build";

// Keeps those of this process's variables that name the gateway's authority and the user's mirrors.
Result<> save_variables_for_steps();
// Takes the arguments that Buildah gives to a runtime, and returns the status to exit with.
Result<int> play_runtime(const Strings& arguments);
// Buildah takes a step for passed if it cannot wait for it, as on a kernel that has no subreapers.
Result<> check_that_steps_passed();

}  // namespace berm::build
