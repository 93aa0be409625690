#include "tiers/native/native.hpp"

#include <sys/xattr.h>
#include <unistd.h>

#include "base/console.hpp"
#include "base/tree.hpp"
#include "confine/seccomp.hpp"
#include "tiers/native/box.hpp"
#include "tiers/native/home.hpp"
#include "tiers/native/root.hpp"
#include "tiers/native/settings.hpp"
#include "tiers/native/setup_layer.hpp"
#include "tiers/native/watchdog.hpp"

namespace berm::native {
namespace {

using confine::Resource;

constexpr Duration guest_patience = std::chrono::seconds(60);

class NativeSandbox : public Sandbox {
public:
    protocol::Link& guest() override { return box->guest(); }
    [[nodiscard]] const Features& features() const override { return enforced; }
    [[nodiscard]] const Strings& notices() const override { return remarks; }
    void watch_limits(Loop& loop, std::function<void(const LimitBreach&)> on_breach) override {
        watchdog = std::make_unique<Watchdog>(loop, Watched{box->pid(), state, limits, head_start, cgroup.get()},
                                              std::move(on_breach));
    }
    void stop_watching_limits() override { std::exchange(watchdog, nullptr)->take_last_look(); }

    [[nodiscard]] protocol::ResourceUse resource_use() const override {
        return watchdog ? watchdog->resource_use() : protocol::ResourceUse{};
    }

    Path state;
    Limits limits;
    Bytes head_start;
    Features enforced;
    Strings remarks;
    // Destroyed from the bottom up: a control group can be removed only once it is empty.
    std::unique_ptr<confine::Cgroup> cgroup;
    std::unique_ptr<Box> box;
    std::unique_ptr<Watchdog> watchdog;
};

using Obstacle = std::optional<std::string>;

// Why the guest cannot look at its commands' system calls here, if it cannot.
const Obstacle& obstacle_to_notifications() {
    static const auto obstacle = []() -> Obstacle {
        if (!confine::can_report_calls()) return "seccomp notification is not available";
        if (parse_unsigned(trim(contents_of("/proc/sys/kernel/yama/ptrace_scope"))).value_or(0) >= 2)
            return "kernel.yama.ptrace_scope keeps the guest from reading its commands' system calls";
        return std::nullopt;
    }();
    return obstacle;
}

// Why the project cannot be an overlay here, if it cannot.
Obstacle obstacle_to_overlay(const Plan& plan, const Path& state) {
    constexpr std::size_t most_overlay_layers = 500;
    if (environment_variable("BERM_WORKSPACE") == "copy") return "BERM_WORKSPACE asks for one";
    if (plan.workspace.layers.size() > most_overlay_layers) return "it has more layers than an overlay takes";
    if (obstacle_to_notifications()) return obstacle_to_notifications();
    if (setxattr(state.c_str(), "user.berm", "", 0, 0) != 0 && errno == ENOTSUP) {
        return "berm's data is on a file system without extended attributes";
    }
    return std::nullopt;
}

// Without a control group, whole cores can still be enforced: by affinity, which the filter then keeps fixed.
Result<std::uint32_t> cores_to_pin(const Limits& limits, const confine::Cgroup& cgroup) {
    if (limits.io_per_second && !cgroup.holds(Resource::io)) {
        return fail(
            "--io cannot be enforced here: it needs cgroup v2 with the io controller delegated to you, and "
            "berm's data on a block device. Leave it out, or delegate the controller (see docs/limits.md)");
    }
    if (!limits.cpus || cgroup.holds(Resource::cpu)) return 0U;
    const auto millicores = static_cast<std::uint32_t>(*limits.cpus);
    if (millicores % 1000 == 0) return millicores / 1000;
    return fail(
        "a fraction of a core cannot be enforced here: it needs a control group with the cpu controller. "
        "Give --cpus a whole number");
}

Features describe_features(const NativeSandbox& sandbox, Workspace kind, std::uint32_t landlock_abi, const Plan& plan) {
    const auto& cgroup = *sandbox.cgroup;
    const auto& limits = sandbox.limits;
    Features features{
        {"namespaces", "user, mount, pid, network, ipc, uts, cgroup"},
        {"capabilities", "none"},
        {"seccomp", plan.user_namespaces ? "on, with user namespaces allowed" : "on"},
        {"landlock", landlock_abi == 0 ? "not in this kernel" : fmt::format("on (ABI {})", landlock_abi)},
        {"workspace", kind == Workspace::overlay ? "overlay" : "copy"},
        {"command rules", obstacle_to_notifications() ? "not applied" : "at every exec"},
        {"memory", fmt::format("{} by {}", limits.memory, cgroup.holds(Resource::memory) ? "cgroup" : "watchdog")},
        {"pids", fmt::format("{} by rlimit", limits.pids)},
        {"disk", fmt::format("{} by watchdog", limits.disk)},
    };
    if (limits.cpus) {
        features.emplace_back("cpus", fmt::format("{:g} by {}", static_cast<std::uint32_t>(*limits.cpus) / 1000.0,
                                                  cgroup.holds(Resource::cpu) ? "cgroup" : "affinity"));
    }
    if (limits.io_per_second) features.emplace_back("io", fmt::format("{}/s by cgroup", *limits.io_per_second));
    return features;
}

Result<std::unique_ptr<Sandbox>> start_with(const Plan& plan, const State& state, const Fd& hatch, Workspace kind,
                                            Strings notices) {
    auto sandbox = std::make_unique<NativeSandbox>();
    sandbox->state = state.folder;
    sandbox->limits = plan.limits;
    sandbox->remarks = std::move(notices);
    if (const auto& obstacle = obstacle_to_notifications()) {
        if (plan.commands.has_own_restrictions())
            return fail(
                "the command rules that are configured cannot be applied here: {}. That needs Linux 5.19, outside "
                "another sandbox",
                *obstacle);
        sandbox->remarks.push_back("the built-in command rules are off: " + *obstacle);
    }
    sandbox->cgroup = std::make_unique<confine::Cgroup>(plan.limits, state.folder);
    const auto cores = TRY(cores_to_pin(plan.limits, *sandbox->cgroup));

    TRY(fill_workspace(plan.workspace, state, kind));
    if (kind == Workspace::copy) sandbox->head_start = measure_folder(state.folder);
    auto root = system_root(plan);
    root.add(TRY(kernel_root(plan.limits.memory)));
    root.add(TRY(own_root(plan, state, kind)));
    TRY(fill_home(plan, state));
    const bool uses_hatch = hatch && environment_variable("BERM_CONNECTIONS") != "stream";
    sandbox->box = TRY(Box::start({.root = root,
                                   .user = plan.user,
                                   .role = Role::serve,
                                   .user_namespaces = plan.user_namespaces,
                                   .cores = cores,
                                   .cgroup = sandbox->cgroup.get(),
                                   .identity_file = state.identity(),
                                   .addresses = plan.local_addresses,
                                   .hatch = uses_hatch ? &hatch : nullptr}));
    auto settings = guest_settings(plan, root, !obstacle_to_notifications());
    settings.has_hatch = uses_hatch;
    settings.mend_renames = kind == Workspace::overlay;
    settings.fixed_cores = cores != 0;
    sandbox->box->guest().send(settings);
    const auto ready = TRY(sandbox->box->await_ready(guest_patience));
    append(sandbox->remarks, TRY(notices_of_missed(plan.shares, sandbox->box->missed_mounts())));
    sandbox->enforced = describe_features(*sandbox, kind, ready.landlock_abi, plan);
    return std::unique_ptr<Sandbox>(std::move(sandbox));
}

class NativeTier : public Tier {
public:
    [[nodiscard]] std::string name() const override { return "native"; }

    [[nodiscard]] Result<std::unique_ptr<Sandbox>> start(const Plan& plan, const Path& state,
                                                         const Fd& hatch) const override {
        if (plan.as_root) return fail("--root needs a virtual machine");
        TRY(make_folders(state, 0700));
        auto obstacle = obstacle_to_overlay(plan, state);
        if (!obstacle) {
            auto started = start_with(plan, {state}, hatch, Workspace::overlay, {});
            if (started || started.error().code != confine::overlay_refused) return started;
            obstacle = started.error().message;
            TRY(take_from_home(state, plan.moved_into_home));
            TRY(discard(state));
            TRY(make_folders(state, 0700));
        }
        return start_with(plan, {state}, hatch, Workspace::copy,
                          {"the workspace is a copy, not an overlay: " + *obstacle});
    }

    [[nodiscard]] Result<> kill(const Path& state) const override { return Box::end_recorded(State{state}.identity()); }

    [[nodiscard]] Result<KeptLayer> reopen(const Path& state) const override {
        const auto files = kept_files(state);
        const auto root = TRY(export_root(files));
        const std::shared_ptr box =
            TRY(Box::start({.root = root, .user = {.uid = 1000, .gid = 1000}, .role = Role::export_layer}));
        TRY(box->await_ready(guest_patience));
        return KeptLayer{{box, &box->guest()}, files == State{state}.copy()};
    }

    [[nodiscard]] Result<> discard(const Path& state) const override { return remove_tree(state); }

    [[nodiscard]] bool shows_system_path(const Plan& plan, const Path& path) const override {
        return is_shown_system_path(plan, path);
    }

    [[nodiscard]] Result<> take_from_home(const Path& state, const std::vector<HomeMove>& moves) const override {
        for (const auto& [outside, in_home] : moves) best_effort(move_out_of_home({state}, in_home, outside));
        return {};
    }

    [[nodiscard]] Result<> keep_as_layer(const Plan& plan, const Path& state, const Path& layer) const override {
        return move_into_layer(plan, {state}, kept_files(state), {layer});
    }

    [[nodiscard]] Path kept_files(const Path& state) const override {
        const State kept{state};
        return exists(kept.copy()) ? kept.copy() : kept.changes();
    }
};

}  // namespace

const Tier& tier() {
    static const NativeTier native;
    return native;
}

}  // namespace berm::native
