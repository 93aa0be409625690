#pragma once

// Reads a pod's status, and waits for its containers to start.

#include "tiers/kubernetes/cluster.hpp"

namespace berm::kubernetes {

struct PodStatus {
    bool first_runs = false;
    bool sidecar_runs = false;
    bool task_runs = false;
    bool is_over = false;      // or is being ended
    bool is_hopeless = false;  // waiting will not start it
    std::string reason;        // in the cluster's words; empty while all is well

    // From a pod's JSON, or that of a change to one.
    static PodStatus parse(std::string_view json);
    static Result<PodStatus> of(const Cluster& cluster, const std::string& name);
};

using KeepWaiting = std::function<Result<>(const std::string& news)>;
// Waits until `is_there` holds. Fails with the cluster's reason if the pod cannot get there, or not in time.
Result<> await_pod(const Cluster& cluster, const std::string& name,
                   const std::function<bool(const PodStatus&)>& is_there, Duration patience,
                   const KeepWaiting& keep_waiting);

}  // namespace berm::kubernetes
