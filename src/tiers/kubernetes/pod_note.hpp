#pragma once

// The locked note that berm keeps of each pod, so that a later process can save the pod's work and delete it.

#include "protocol/pod_messages.hpp"
#include "tiers/kubernetes/cluster.hpp"

namespace berm::kubernetes {

struct PodNote {
    Path file;  // its name is the pod's
    Cluster cluster;
    Path state;
    protocol::CheckpointScope scope;
    bool keeps_work = false;
    std::int64_t deadline = 0;  // in seconds since 1970
    Strings kept_roots;         // what is fetched whole for the task's next sandbox, once its work is safe

    [[nodiscard]] std::string name() const { return file.name(); }

    // Returns the lock.
    Result<Fd> write() const;
    static Result<PodNote> read(const Path& file);
    // Nothing if the sandbox has no pod any more.
    static Result<std::optional<PodNote>> of_sandbox(const Path& state);
    void withdraw() const;
};

Path notes_folder(const Path& data);

}  // namespace berm::kubernetes
