#include "tiers/native/native.hpp"

#include "base/files.hpp"
#include "tiers/native/folder_tier.hpp"
#include "tiers/native/sandbox.hpp"
#include "tiers/native/settings.hpp"

namespace berm::native {
namespace {

Result<std::unique_ptr<Sandbox>> start_with(const Plan& plan, const State& state, const Fd& hatch, Workspace kind,
                                            Strings notices) {
    auto sandbox = std::make_unique<BoxSandbox>();
    sandbox->remarks = std::move(notices);
    if (const auto& obstacle = obstacle_to_notifications()) {
        if (plan.commands.has_own_restrictions())
            return fail(
                "the command rules that are configured cannot be applied here: {}. That needs Linux 5.19, outside "
                "another sandbox",
                *obstacle);
        sandbox->remarks.push_back("the built-in command rules are off: " + *obstacle);
    }
    TRY(sandbox->set_limits(plan.limits, state.folder));
    auto root = task_root(plan, state, kind);
    root.add(TRY(kernel_root(plan.limits.memory)));
    const bool uses_hatch = hatch && environment_variable("BERM_CONNECTIONS") != "stream";
    const auto fill = [&] { return sandbox->fill_state(plan, root, state, kind); };
    sandbox->box = TRY(Box::start({.root = root,
                                   .user = plan.user,
                                   .role = Role::serve,
                                   .user_namespaces = plan.user_namespaces,
                                   .cores = sandbox->pinned_cores,
                                   .cgroup = sandbox->cgroup.get(),
                                   .identity_file = state.identity(),
                                   .addresses = plan.local_addresses,
                                   .hatch = uses_hatch ? &hatch : nullptr,
                                   .make_writable = fill}));
    auto settings = guest_settings(plan, root, !obstacle_to_notifications());
    settings.has_hatch = uses_hatch;
    settings.mend_renames = kind == Workspace::overlay;
    settings.fixed_cores = sandbox->pinned_cores != 0;
    sandbox->guest().send(settings);
    const auto ready = TRY(sandbox->box->await_ready(guest_patience));
    sandbox->watched.box = sandbox->box->process();
    append(sandbox->remarks, TRY(notices_of_missed(plan.shares, sandbox->box->missed_mounts())));
    sandbox->enforced = {{"namespaces", "user, mount, pid, network, ipc, uts, cgroup"},
                         {"capabilities", "none"},
                         {"seccomp", plan.user_namespaces ? "on, with user namespaces allowed" : "on"}};
    append(sandbox->enforced, describe_guest(ready, kind, settings.judge_commands));
    append(sandbox->enforced, sandbox->describe_limits());
    return std::unique_ptr<Sandbox>(std::move(sandbox));
}

class NativeTier : public FolderTier {
public:
    [[nodiscard]] std::string name() const override { return "native"; }

    [[nodiscard]] Result<std::unique_ptr<Sandbox>> start(const Plan& plan, const Path& state,
                                                         const Starter& starter) const override {
        if (plan.as_root) return fail("--root needs a virtual machine");
        TRY(make_folders(state, 0700));
        return start_preferring_overlay(plan, state, [&](Workspace kind, Strings notices) {
            return start_with(plan, {state}, starter.hatch, kind, std::move(notices));
        });
    }
};

}  // namespace

const Tier& tier() {
    static const NativeTier native;
    return native;
}

}  // namespace berm::native
