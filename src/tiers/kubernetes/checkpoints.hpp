#pragma once

#include "tiers/kubernetes/pod_note.hpp"

// A pod's work comes out as checkpoints. Each is laid whole over a throwaway layer on this machine, which the usual
// export then reads.
namespace berm::kubernetes {

enum class Moment : std::uint8_t {
    running,
    last,        // of the work; it ends the task
    kept_files,  // after that: the installs, the home and the shares
};
Result<> take_checkpoint(const PodNote& note, Moment moment);
// For a sandbox that has no pod any more. It finishes laying one whose process was killed.
Result<> close_checkpoints(const Path& state);

// Ends the task, takes its last checkpoint and deletes the pod. It fails only while the pod may still hold work.
Result<> collect_pod(const PodNote& note);

// From here on the pod may hold work.
Result<> mark_started(const Path& state);
void add_notice(const Path& state, const std::string& text);
Strings notices_in(const Path& state);
// Says once that the pod went with some of the work, if it did.
std::optional<std::string> take_loss(const Path& state);

}  // namespace berm::kubernetes
