#pragma once

#include "tiers/kubernetes/pod_files.hpp"
#include "tiers/kubernetes/pod_watcher.hpp"
#include "tiers/tier.hpp"

namespace berm::kubernetes {

// Destroying one that has not been finished deletes its pod.
class PodSandbox : public Sandbox {
public:
    static Result<std::unique_ptr<Sandbox>> start(const Cluster& cluster, const Plan& plan, const Path& state,
                                                  const Starter& starter);
    ~PodSandbox() override;

    protocol::GuestLink& guest() override { return *guest_; }
    [[nodiscard]] const Features& features() const override { return features_; }
    [[nodiscard]] const Strings& notices() const override { return notices_; }
    void watch_limits(Loop& loop, std::function<void(const confine::LimitBreach&)> on_breach) override;
    void stop_watching_limits() override { timer_.reset(); }
    [[nodiscard]] protocol::ResourceUse resource_use() const override;
    Result<bool> handle(protocol::FromGuest& message) override;
    std::string explain_loss(const Error& error) override;
    Result<> finish() override;

private:
    Result<> create(const Settings& settings, const PodWish& wish);
    Result<> fill(const PodFiles& files, std::uint32_t uid, const Starter& starter);
    Result<> meet_guest(const PodMounts& mounts, const Starter& starter);

    Plan plan_;
    PodNote note_;
    Fd lock_;
    bool has_pod_ = false;
    std::optional<PodWatcher> watcher_;
    std::unique_ptr<protocol::GuestLink> guest_;
    Features features_;
    Strings notices_;
    Loop::Watch timer_;
    protocol::ResourceUse use_;
};

}  // namespace berm::kubernetes
