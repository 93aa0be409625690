#pragma once

// All the files that a pod is given, and where its task sees them.

#include "boundary/sandbox/root.hpp"
#include "protocol/pod_messages.hpp"
#include "tiers/kubernetes/pod_spec.hpp"
#include "transfer/packer.hpp"

namespace berm::kubernetes {

class PodFiles {
public:
    // Also starts the layer and the home in `state`, which checkpoints add to.
    static Result<PodFiles> gather(const Plan& plan, const confine::State& state);

    [[nodiscard]] const PodMounts& mounts() const { return mounts_; }
    [[nodiscard]] Bytes size() const { return size_; }
    // The container must have had its FillPod. `meanwhile` is called often, and ends the transfer by failing.
    Result<> send(protocol::FillLink& first, const std::function<Result<>()>& meanwhile) const;

private:
    struct Parcel {
        Path source;
        protocol::Tree tree;
        transfer::Times times{};
        std::vector<Path> hidden;
    };
    enum class Life : std::uint8_t { changing, fixed, layer };

    Result<> add(const Path& source, const Path& place, Life life, transfer::Times times = transfer::Times::kept);
    Result<> add_project(const Plan& plan, const confine::State& state);
    Result<> add_system(const Plan& plan, const confine::State& state);
    Result<> add_home(const Plan& plan, const confine::State& state);

    std::vector<Parcel> parcels_;
    PodMounts mounts_;
    Bytes size_;
};

}  // namespace berm::kubernetes
