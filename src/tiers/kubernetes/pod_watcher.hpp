#pragma once

// The process that looks after one running pod. It carries the guest's stream across dropped connections, takes
// checkpoints, and collects the pod when the stream ends, also if that is because the supervisor was killed.

#include "settings/settings.hpp"
#include "tiers/kubernetes/pod_note.hpp"

namespace berm::kubernetes {

class PodWatcher {
public:
    static Result<PodWatcher> start(const PodNote& note, const Fd& lock, const Settings& settings, Fd stream);
    // Call once the pod has closed the stream. Empty if the cluster gives no reason.
    std::string why_stream_ended();
    // Call once the stream is closed. Fails if the pod could not be reached, and may still hold work.
    Result<> await_end();

private:
    PodWatcher(Child process, Fd report) : process_(std::move(process)), report_(std::move(report)) {}

    Child process_;
    Fd report_;
};

}  // namespace berm::kubernetes
