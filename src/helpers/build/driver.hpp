#pragma once

// Carries out a build's job: gives Buildah its base images, runs it, and leaves the result as an OCI layout.

#include "base/result.hpp"

namespace berm::build {

// Returns the status to exit with.
Result<int> run_job();

}  // namespace berm::build
