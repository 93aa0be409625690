#pragma once

// The tier that runs each sandbox as a pod in a Kubernetes cluster.

#include "tiers/kubernetes/cluster.hpp"
#include "tiers/tier.hpp"

namespace berm::kubernetes {

const Tier& tier();

// `berm kubernetes image`.
Command image_command();
// Makes a pod, gives it the task's files, and meets the guest in it.
Result<std::unique_ptr<Sandbox>> start_pod(const Cluster& cluster, const Plan& plan, const Path& state,
                                           const Starter& starter);

}  // namespace berm::kubernetes
