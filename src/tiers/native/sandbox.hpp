#pragma once

// The parts of a native sandbox that the container tiers use too.

#include "boundary/sandbox/box.hpp"
#include "boundary/sandbox/watchdog.hpp"

namespace berm::native {

constexpr Duration guest_patience = std::chrono::seconds(60);

// A task's root without the guest, /dev and /proc.
confine::Root task_root(const Plan& plan, const confine::State& state, confine::Workspace kind);

// A sandbox whose writes land in folders of the host, where a watchdog measures them.
class WatchedSandbox : public Sandbox {
public:
    [[nodiscard]] const Features& features() const override { return enforced; }
    [[nodiscard]] const Strings& notices() const override { return remarks; }
    void watch_limits(Loop& loop, std::function<void(const confine::LimitBreach&)> on_breach) override {
        watchdog = std::make_unique<confine::Watchdog>(loop, watched, std::move(on_breach));
    }
    void stop_watching_limits() override { std::exchange(watchdog, nullptr)->take_last_look(); }
    [[nodiscard]] protocol::ResourceUse resource_use() const override {
        return watchdog ? watchdog->resource_use() : protocol::ResourceUse{};
    }
    [[nodiscard]] Bytes exact_memory() const override { return watchdog ? watchdog->exact_memory() : Bytes{}; }

    Result<> fill_state(const Plan& plan, const confine::Root& root, const confine::State& state,
                        confine::Workspace kind);

    confine::Watched watched;
    Features enforced;
    Strings remarks;
    std::unique_ptr<confine::Watchdog> watchdog;
};

// A sandbox in namespaces that berm made, with or without an engine in them.
class BoxSandbox : public WatchedSandbox {
public:
    protocol::GuestLink& guest() override { return box->guest(); }

    // Refuses the limits that cannot hold here.
    Result<> set_limits(const Limits& limits, const Path& state);
    [[nodiscard]] Features describe_limits() const;

    std::uint32_t pinned_cores = 0;
    // Destroyed from the bottom up: a control group can be removed only once it is empty.
    std::unique_ptr<confine::Cgroup> cgroup;
    std::unique_ptr<confine::Box> box;
};

// The features "landlock", "workspace" and "command rules".
Features describe_guest(const protocol::Ready& ready, confine::Workspace kind, bool applies_rules);

}  // namespace berm::native
