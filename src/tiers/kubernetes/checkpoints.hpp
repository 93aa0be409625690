#pragma once

// A pod's work comes out as checkpoints. Each is laid whole over a throwaway layer on this machine, which the usual
// export then reads.

#include "tiers/kubernetes/pod_note.hpp"

namespace berm::kubernetes {

enum class Moment : std::uint8_t {
    running,
    last,        // the last checkpoint of the work, which ends the task
    kept_files,  // after that: the installs, the home and the shares
};
Result<> take_checkpoint(const PodNote& note, Moment moment);
// For a sandbox that has no pod any more. Finishes laying a checkpoint whose process was killed.
Result<> close_checkpoints(const Path& state);

// Ends the task, takes its last checkpoint and deletes the pod. It fails only while the pod may still hold work.
Result<> collect_pod(const PodNote& note);

// Records that the pod may hold work from now on.
Result<> mark_started(const Path& state);
void add_notice(const Path& state, const std::string& text);
Strings notices_in(const Path& state);
// The notice that work was lost with the pod, if any was. Only the first call gets the notice.
std::optional<std::string> take_loss(const Path& state);

}  // namespace berm::kubernetes
