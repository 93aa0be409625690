// One sandbox as a pod, from its making to its end.

#include <poll.h>

#include <ctime>
#include <random>

#include "base/encoding.hpp"
#include "boundary/sandbox/usage.hpp"
#include "tiers/kubernetes/checkpoints.hpp"
#include "tiers/kubernetes/kubernetes.hpp"
#include "tiers/kubernetes/pod_files.hpp"
#include "tiers/kubernetes/pod_status.hpp"
#include "tiers/kubernetes/pod_watcher.hpp"
#include "tiers/native/sandbox.hpp"

namespace berm::kubernetes {
namespace {

using namespace protocol;

// How long the pod of a task with no --timeout lives.
constexpr Duration usual_life = std::chrono::hours(24);
// Added to a pod's life: for its start, and for its work to be fetched after a break.
constexpr Duration spare_life = std::chrono::hours(1);

// Random, since the kernel counts processes by user across a node.
std::uint32_t some_user() {
    std::random_device source;
    return std::uniform_int_distribution<std::uint32_t>(10'000, 60'000)(source);
}

Strings roots_for(const Plan& plan) {
    if (plan.keeps == Keeps::project_and_home) return {pod_project, pod_home};
    Strings roots{pod_project};
    for (const auto& path : plan.kept_in_home) roots.push_back((Path(pod_home) / path).str());
    return roots;
}

Strings kept_roots_for(const Plan& plan) {
    if (plan.keeps != Keeps::project) return {};
    Strings roots{pod_project, pod_home};
    for (const auto& share : plan.shares) {
        if (!share.is_program) roots.emplace_back(confine::State{}.share(&share - plan.shares.data()).name());
    }
    return roots;
}

Features describe_features(const Plan& plan, const PodNote& note, const Ready& ready) {
    const auto& limits = plan.limits;
    Features features{
        {"pod", fmt::format("{} in {}", note.name(), note.cluster.str())},
        {"runtime", plan.runtime.empty() ? "the cluster's usual one" : "the RuntimeClass " + plan.runtime},
        {"network", "the pod's own is gone, as its guest confirmed"},
        {"capabilities", "none over the pod or its node"},
        {"seccomp", "on"}};
    append(features, native::describe_guest(ready, confine::Workspace::copy, true));
    append(features, {{"memory", fmt::format("{} as the pod's limit", limits.memory)},
                      {"pids", fmt::format("{} by rlimit", limits.pids)},
                      {"disk", fmt::format("{} as the pod's limit", limits.disk)}});
    if (limits.cpus)
        features.emplace_back(
            "cpus", fmt::format("{:g} as the pod's limit", static_cast<std::uint32_t>(*limits.cpus) / 1000.0));
    return features;
}

// Destroying a sandbox that has not been finished deletes its pod.
class PodSandbox : public Sandbox {
public:
    Result<> start(const Cluster& cluster, const Plan& plan, const Path& state, const Starter& starter) {
        const auto uid = some_user();
        plan_ = oci::with_user(plan, uid, uid);
        const auto files = TRY(PodFiles::gather(plan_, {state}));
        const auto lifetime =
            std::chrono::ceil<std::chrono::seconds>(plan.limits.timeout.value_or(usual_life) + spare_life);
        const PodWish wish{"berm-" + random_hex(8), uid, files.mounts(), files.size(), lifetime};
        note_ = {notes_folder(plan.data) / wish.name,
                 cluster,
                 state,
                 {roots_for(plan), plan.limits.disk.count, plan.keeps == Keeps::project_and_home},
                 plan.keeps != Keeps::nothing,
                 std::time(nullptr) +
                     (lifetime + std::chrono::ceil<std::chrono::seconds>(starter.settings.pod_timeout)).count(),
                 kept_roots_for(plan)};
        TRY(create(starter.settings, wish));
        TRY(fill(files, uid, starter));
        return meet_guest(files.mounts(), starter);
    }

    ~PodSandbox() override {
        watcher_.reset();
        if (lock_ && (!has_pod_ || note_.cluster.delete_pod(note_.name()))) note_.withdraw();
    }

    protocol::GuestLink& guest() override { return *guest_; }
    [[nodiscard]] const Features& features() const override { return features_; }
    [[nodiscard]] const Strings& notices() const override { return notices_; }

    void watch_limits(Loop& loop, std::function<void(const confine::LimitBreach&)> on_breach) override {
        if (plan_.limits.timeout) return;
        timer_ = loop.after(usual_life, [on_breach = std::move(on_breach)] {
            on_breach({fmt::format("a pod runs for {} at most, unless --timeout gives it longer", describe(usual_life)),
                       true});
        });
    }

    void stop_watching_limits() override { timer_.reset(); }

    [[nodiscard]] protocol::ResourceUse resource_use() const override {
        auto use = use_;
        use.disk = confine::measure_folder(confine::State{note_.state}.changes()).count;
        return use;
    }

    Result<bool> handle(protocol::FromGuest& message) override {
        const auto* report = std::get_if<MachineUse>(&message);
        if (report != nullptr) use_ = report->use;
        return report != nullptr;
    }

    std::string explain_loss(const Error& error) override {
        const auto why = watcher_->why_stream_ended();
        return why.empty() ? error.message : why;
    }

    Result<> finish() override {
        auto ended = watcher_->await_end();
        // What is left of the pod now holds work, or is for `gc`.
        lock_.close();
        if (const auto loss = take_loss(note_.state)) return fail("{}", *loss);
        return ended;
    }

private:
    Result<> create(const Settings& settings, const PodWish& wish) {
        const auto& cluster = note_.cluster;
        const auto refused = [&](const Error& error) {
            const bool is_about_rights = mentions(error.message, " cannot ") || mentions(error.message, "PodSecurity");
            return fail("cannot start a pod in {}: {}{}", cluster.str(), error.message,
                        is_about_rights
                            ? fmt::format(". `berm doctor --namespace {}` says what is missing", cluster.space)
                            : "");
        };
        // Make no pod that could not be deleted.
        if (const auto deletable = cluster.delete_pod(wish.name); !deletable) return refused(deletable.error());
        lock_ = TRY(note_.write());
        const auto asked = describe_pod(plan_, settings, wish);
        const auto admitted = cluster.create_pod(asked);
        has_pod_ = admitted || admitted.error().code != server_said_no;
        if (!admitted) return refused(admitted.error());
        // The first container removes the network only when told to. That would be fatal in the node's own network.
        return check_admitted(asked, *admitted);
    }

    Result<> fill(const PodFiles& files, std::uint32_t uid, const Starter& starter) {
        const auto& cluster = note_.cluster;
        auto next_look = Clock::now();
        const auto meanwhile = [&]() -> Result<> {
            if (Clock::now() < next_look) return {};
            next_look = Clock::now() + Duration(200);
            return starter.keep_waiting("");
        };
        const auto send_files = [&](FillLink& first) -> Result<> {
            TRY(first.expect_hello(native::guest_patience));
            first.send(FillPod{uid, plan_.local_addresses});
            return files.send(first, meanwhile);
        };
        // A node that has just joined refuses connections for a while.
        for (std::optional<Clock::time_point> due;;) {
            TRY(await_pod(cluster, note_.name(), &PodStatus::first_runs, starter.settings.pod_timeout,
                          starter.keep_waiting));
            auto visit = TRY(cluster.visit(note_.name(), first_container, {guest_in_image, "pod", "fill"}));
            FillLink first(std::move(visit.stream));
            const auto sent = send_files(first);
            if (sent) return {};
            const auto error = visit.log.explain(sent.error());
            due = due.value_or(Clock::now() + starter.settings.pod_timeout);
            const bool may_pass =
                (error.code == EPIPE || error.code == ETIMEDOUT) && !mentions(error.message, "is forbidden");
            if (!may_pass || Clock::now() > *due) return fail("cannot give the pod its files: {}", error.message);
            poll(nullptr, 0, 1000);
            TRY(meanwhile());
        }
    }

    Result<> meet_guest(const PodMounts& mounts, const Starter& starter) {
        const auto all_run = [](const PodStatus& status) { return status.sidecar_runs && status.task_runs; };
        TRY(await_pod(note_.cluster, note_.name(), all_run, starter.settings.pod_timeout, starter.keep_waiting));
        auto ends = TRY(make_socket_pair());
        watcher_.emplace(TRY(PodWatcher::start(note_, lock_, starter.settings, std::move(ends.second))));
        guest_ = std::make_unique<GuestLink>(std::move(ends.first));

        confine::Root root{.writable = {"/dev", "/proc", "/run"}};
        for (const auto& [target, mount] : mounts) {
            if (mount.is_writable) root.writable.push_back(target.str());
            if (!mount.is_writable && Path("objects").contains(mount.place)) root.readable.push_back(target.str());
        }
        auto settings = oci::container_settings(plan_, root, confine::Workspace::copy);
        settings.first_steps.in_pod = true;
        settings.first_steps.addresses = plan_.local_addresses;
        guest_->send(settings);
        const auto met = guest_->expect_hello(starter.settings.pod_timeout);
        const auto ready = met ? guest_->expect<Ready>(starter.settings.pod_timeout) : Failure(met.error());
        if (!ready)
            return fail("{}", ready.error().code == EPIPE ? explain_loss(ready.error()) : ready.error().message);
        features_ = describe_features(plan_, note_, *ready);
        return mark_started(note_.state);
    }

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

}  // namespace

Result<std::unique_ptr<Sandbox>> start_pod(const Cluster& cluster, const Plan& plan, const Path& state,
                                           const Starter& starter) {
    auto sandbox = std::make_unique<PodSandbox>();
    TRY(sandbox->start(cluster, plan, state, starter));
    return std::unique_ptr<Sandbox>(std::move(sandbox));
}

}  // namespace berm::kubernetes
