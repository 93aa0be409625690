#pragma once

#include "pod/packer.hpp"
#include "tiers/kubernetes/pod_spec.hpp"
#include "tiers/native/root.hpp"

namespace berm::kubernetes {

// All the files that a pod is given, and where its task sees them.
class Cargo {
public:
    // It also starts the layer and the home in `state`, which checkpoints add to.
    static Result<Cargo> gather(const Plan& plan, const native::State& state);

    [[nodiscard]] const PodMounts& mounts() const { return mounts_; }
    [[nodiscard]] Bytes size() const { return size_; }
    // To a container that has had its FillPod. `meanwhile` is called often, and ends it by failing.
    Result<> send(protocol::Link& first, const std::function<Result<>()>& meanwhile) const;

private:
    struct Parcel {
        Path source;
        protocol::Tree tree;
        pod::Times times{};
        std::vector<Path> hidden;
    };
    enum class Life : std::uint8_t { changing, fixed, layer };

    Result<> add(const Path& source, const Path& place, Life life, pod::Times times = pod::Times::kept);
    Result<> add_project(const Plan& plan, const native::State& state);
    Result<> add_system(const Plan& plan, const native::State& state);
    Result<> add_home(const Plan& plan, const native::State& state);

    std::vector<Parcel> parcels_;
    PodMounts mounts_;
    Bytes size_;
};

}  // namespace berm::kubernetes
