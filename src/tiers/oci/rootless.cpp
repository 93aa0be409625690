#include "base/files.hpp"
#include "boundary/kernel/namespaces.hpp"
#include "boundary/kernel/privileges.hpp"
#include "boundary/sandbox/guest_settings.hpp"
#include "engine/claim.hpp"
#include "tiers/collector.hpp"
#include "tiers/native/folder_tier.hpp"
#include "tiers/native/sandbox.hpp"
#include "tiers/oci/container.hpp"
#include "tiers/oci/oci.hpp"
#include "tiers/oci/rootless_engines.hpp"
#include "tiers/trial.hpp"

namespace berm::oci {
namespace {

using confine::Workspace;

class EngineSandbox : public native::BoxSandbox {
public:
    explicit EngineSandbox(EngineLog engine_log) : log(std::move(engine_log)) {}
    std::string explain_loss(const Error& error) override { return log.explain(error).message; }

    EngineLog log;
};

Path in_engine_root(const Path& target) {
    return Path(task_root) / target.relative_to("/");
}

Result<confine::Root> engine_root_around(const confine::Root& task, const std::vector<Path>& concealed, Bytes memory) {
    auto engine_root = confine::system_without(concealed);
    engine_root.add(TRY(confine::kernel_root(mebibytes(64))));
    // A new /proc or /sys can be mounted only where no part of the old one is covered.
    std::erase_if(engine_root.mounts, [](const confine::Mount& mount) {
        return mount.target == "/proc/keys" || Path("/sys").contains(mount.target);
    });
    append(engine_root.mounts,
           {{"/sys", confine::Bind{"/sys"}}, {"/etc/passwd", confine::File{"root:x:0:0::/run:/bin/sh\n"}}});
    for (const char* folder : {"/tmp", "/var/tmp"})
        engine_root.mounts.push_back(confine::memory_folder(folder, mebibytes(64)));

    auto inner = task;
    std::erase_if(inner.mounts, [](const confine::Mount& mount) { return Path("/sys").contains(mount.target); });
    for (const char* folder : {"/dev", "/proc", "/sys"}) inner.mounts.push_back({folder, confine::Folder{}});
    inner.mounts.push_back(confine::memory_folder("/run", memory));
    for (auto& mount : inner.mounts) mount.target = in_engine_root(mount.target);
    engine_root.add(inner);
    return engine_root;
}

// Nothing of the task's has run yet, so no process can pose as the guest.
Result<Path> verified_guest_in(const Path& engine_root) {
    const auto wanted = join(guest_command(), std::string(1, '\0')) + '\0';
    for (const auto& name : names_in(engine_root / "root/proc")) {
        auto process = engine_root / "root/proc" / name;
        if (!parse_unsigned(name) || contents_of(process / "cmdline") != wanted) continue;
        TRY(confine::verify_separated(process));
        TRY(confine::verify_unprivileged(process, confine::Keep::nothing));
        const auto ours = contents_of(engine_root / "status");
        if (const auto theirs = contents_of(process / "status");
            field_of(ours, "Cpus_allowed") != field_of(theirs, "Cpus_allowed"))
            return fail("the runtime has changed the sandbox's cores. Name another with --runtime");
        return process;
    }
    return fail("the runtime's container is not a process of this machine. Name the runtime with --runtime");
}

class RootlessTier : public native::FolderTier {
public:
    explicit RootlessTier(Isolation isolation) : isolation_(isolation) {}

    [[nodiscard]] Isolation isolation() const override { return isolation_; }
    [[nodiscard]] Diagnoses examine(const Host& host, const Settings& /*settings*/) const override {
        return {examine_engine(host, *this, is_gvisor() ? "runsc" : "podman")};
    }

    [[nodiscard]] Result<> probe(const Path& /*data*/) const override {
        TRY(is_gvisor() ? find_gvisor() : find_podman());
        return {};
    }

    [[nodiscard]] Result<std::unique_ptr<Sandbox>> start(const Plan& plan, const Path& state,
                                                         const Starter& /*starter*/) const override {
        // The engine sandbox has one user and no /dev/kvm.
        if (!is_gvisor() && (!engine::shares_host_kernel(plan.runtime) || plan.runtime == "sysbox-runc")) {
            return fail("rootless Podman cannot start {0} here. Give `--isolation {1}`", plan.runtime,
                        plan.runtime == "runsc" ? "gvisor" : "docker --runtime " + plan.runtime);
        }
        TRY(make_folders(state, 0700));
        const auto start = [&](Workspace kind, Strings notices) {
            return start_with(plan, {state}, kind, std::move(notices));
        };
        // Only the host's kernel lets the guest mend an overlay's renames.
        return is_gvisor() ? start(Workspace::copy, {}) : start_preferring_overlay(plan, state, start);
    }

    [[nodiscard]] Result<protocol::ExportLink> run_collector(const CollectorRoot& root,
                                                             const Path& /*state*/) const override {
        constexpr Bytes memory = mebibytes(64);
        auto shown = root.whole();
        // The engines would make these, but the root is read-only.
        append(shown.mounts, {{"/tmp", confine::Folder{}},
                              {"/etc/mtab", confine::Link{"/proc/self/mounts"}},
                              {"/etc/hostname", confine::File{}},
                              {"/etc/resolv.conf", confine::File{}}});
        auto engine_root = TRY(engine_root_around(shown, root.concealed, memory));
        // The task may have closed a file to its owner.
        const auto engine = TRY(call_engine(engine_root, {collector_command(), {"CAP_DAC_READ_SEARCH"}, "", memory}));
        const auto sandbox = std::make_shared<EngineSandbox>(TRY(make_log()));
        sandbox->box = TRY(confine::Box::start({.root = engine_root,
                                                .role = confine::Role::run_engine,
                                                .user_namespaces = true,
                                                .engine = engine,
                                                .engine_errors = &sandbox->log.writer()}));
        if (const auto ready = sandbox->box->await_ready(native::guest_patience); !ready)
            return Failure(sandbox->log.explain(ready.error()));
        return export_link_of(sandbox);
    }

private:
    [[nodiscard]] bool is_gvisor() const { return isolation_ == Isolation::gvisor; }
    [[nodiscard]] Result<EngineLog> make_log() const { return EngineLog::make(is_gvisor() ? "runsc" : "podman"); }
    [[nodiscard]] Result<Invocation> call_engine(confine::Root& engine_root, const EngineJob& job) const {
        return is_gvisor() ? call_gvisor(engine_root, job) : call_podman(engine_root, job);
    }

    [[nodiscard]] Result<std::unique_ptr<Sandbox>> start_with(const Plan& plan, const confine::State& state,
                                                              Workspace kind, Strings notices) const {
        auto sandbox = std::make_unique<EngineSandbox>(TRY(make_log()));
        sandbox->remarks = std::move(notices);
        TRY(sandbox->set_limits(plan.limits, state.folder));
        auto root = native::task_root(plan, state, kind);
        TRY(sandbox->fill_state(plan, root, state, kind));
        root.add(TRY(confine::guest_root()));
        auto engine_root = TRY(engine_root_around(root, confine::concealed_by(plan), plan.limits.memory));
        // The guest needs these for its first steps. It drops them before it starts anything.
        const auto engine = TRY(call_engine(
            engine_root, {guest_command(), {"CAP_NET_ADMIN", "CAP_SETFCAP"}, plan.runtime, plan.limits.memory}));
        sandbox->box = TRY(confine::Box::start({.root = engine_root,
                                                .role = confine::Role::run_engine,
                                                .user_namespaces = true,
                                                .cores = sandbox->pinned_cores,
                                                .cgroup = sandbox->cgroup.get(),
                                                .identity_file = state.identity(),
                                                .engine = engine,
                                                .engine_errors = &sandbox->log.writer()}));
        auto settings = container_settings(plan, root, kind);
        settings.fixed_cores = sandbox->pinned_cores != 0;
        settings.first_steps = {.in_container = true,
                                .umask = settings.first_steps.umask,
                                .maps_user = true,
                                .uid = plan.user.uid,
                                .gid = plan.user.gid,
                                .addresses = plan.local_addresses};
        sandbox->guest().send(settings);
        const auto ready = sandbox->box->await_ready(native::guest_patience);
        if (!ready) return Failure(sandbox->log.explain(ready.error()));
        sandbox->watched.has_own_kernel = is_gvisor();
        sandbox->watched.box = is_gvisor() ? sandbox->box->process() : TRY(verified_guest_in(sandbox->box->process()));

        std::vector<Path> missed;
        for (const auto& place : sandbox->box->missed_mounts()) {
            if (Path(task_root).contains(place)) missed.push_back(Path("/") / place.relative_to(task_root));
        }
        append(sandbox->remarks, TRY(confine::notices_of_missed(plan.shares, missed)));
        sandbox->enforced = {
            {"engine", fmt::format("{}, rootless, in namespaces that hold only this task", engine.arguments.front())},
            {"kernel", is_gvisor() ? "gVisor's own" : "the host's"},
            {"capabilities", "none"},
            {"seccomp", plan.user_namespaces ? "on, with user namespaces allowed" : "on"}};
        if (!plan.runtime.empty() && !is_gvisor()) sandbox->enforced.emplace_back("runtime", plan.runtime);
        append(sandbox->enforced, native::describe_guest(*ready, kind, true));
        append(sandbox->enforced, sandbox->describe_limits());
        return std::unique_ptr<Sandbox>(std::move(sandbox));
    }

    Isolation isolation_;
};

}  // namespace

const Tier& rootless_tier(Isolation isolation) {
    static const RootlessTier gvisor(Isolation::gvisor);
    static const RootlessTier podman(Isolation::podman);
    return isolation == Isolation::gvisor ? gvisor : podman;
}

}  // namespace berm::oci
