#pragma once

// The container tiers: gVisor, Podman and Docker.

#include "tiers/tier.hpp"

namespace berm::oci {

// gVisor or Podman.
const Tier& rootless_tier(Isolation isolation);
const Tier& docker_tier();

}  // namespace berm::oci
