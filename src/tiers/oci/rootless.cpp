// The gVisor and Podman tiers. Each engine runs in an engine sandbox: namespaces of berm's that hold only the host's
// system and the task's root, at `task_root`. All that the engine starts, mounts and stores ends with that sandbox.

#include "base/files.hpp"
#include "base/json.hpp"
#include "boundary/kernel/namespaces.hpp"
#include "boundary/kernel/privileges.hpp"
#include "boundary/sandbox/guest_settings.hpp"
#include "engine/claim.hpp"
#include "tiers/collector.hpp"
#include "tiers/native/folder_tier.hpp"
#include "tiers/native/sandbox.hpp"
#include "tiers/oci/container.hpp"
#include "tiers/oci/oci.hpp"
#include "tiers/trial.hpp"

namespace berm::oci {
namespace {

constexpr const char* task_root = "/box";
// Without overlay2=none, later versions would keep the task's writes in a file of their own.
constexpr std::array gvisor_flags{"rootless", "network=none", "ignore-cgroups", "overlay2=none",
                                  "file-access-mounts=exclusive"};

using confine::Workspace;

struct EngineJob {
    Strings command;
    Strings capabilities;  // over the engine sandbox's namespaces alone
    std::string runtime;   // for Podman; empty for its usual one
    Bytes memory;
};

Result<Path> find_gvisor() {
    return find_engine("runsc", "gVisor (the package runsc)");
}

Result<Path> find_podman() {
    return find_engine("podman", "the package podman");
}

Strings engine_environment() {
    return {"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/run", "XDG_RUNTIME_DIR=/run"};
}

std::string gvisor_bundle(const EngineJob& job) {
    using boost::json::array;
    using boost::json::object;
    const auto kept = to_json(job.capabilities);
    array namespaces;
    for (const char* type : {"pid", "mount", "network", "ipc", "uts"}) namespaces.emplace_back(object{{"type", type}});
    // Unless /tmp is named here, gVisor lays a file system in memory over it.
    const array mounts{object{{"destination", "/tmp"},
                              {"type", "bind"},
                              {"source", fmt::format("{}/tmp", task_root)},
                              {"options", to_json(Strings{"rbind", "rw"})}},
                       object{{"destination", "/dev/shm"},
                              {"type", "tmpfs"},
                              {"source", "shm"},
                              {"options", to_json(Strings{"mode=1777"})}}};
    return json_line(object{
        {"ociVersion", "1.0.0"},
        {"root", object{{"path", task_root}}},
        {"hostname", "berm"},
        {"mounts", mounts},
        {"process", object{{"user", object{{"uid", 0}, {"gid", 0}}},
                           {"cwd", "/"},
                           {"args", to_json(job.command)},
                           {"noNewPrivileges", true},
                           {"capabilities", object{{"bounding", kept}, {"effective", kept}, {"permitted", kept}}}}},
        {"linux", object{{"namespaces", namespaces}}}});
}

Result<std::optional<Path>> runtime_for_podman(const std::string& named, const Path& podman) {
    if (!named.empty()) return std::optional(TRY(find_engine(named, "that runtime")));
    // crun refuses a machine that has both kinds of control group.
    if (exists("/sys/fs/cgroup/unified")) {
        if (const auto runc = find_engine("runc", "")) return std::optional(*runc);
    }
    // Podman looks for its runtime only in the system's folders.
    for (const char* name : {"crun", "runc"}) {
        if (const auto own = podman.parent() / name; !confine::is_shown_system_path({}, podman) && exists(own))
            return std::optional(own);
    }
    return std::nullopt;
}

// A program from conda finds its libraries and helpers by the paths of its own installation.
Path show_installed(confine::Root& engine_root, const Path& program) {
    const auto prefix = program.parent().parent();
    if (confine::is_shown_system_path({}, program) || program.parent().name() != "bin" ||
        prefix.contains(environment_variable("HOME")))
        return confine::show_program(engine_root, program);
    for (const char* part : {"bin", "lib", "libexec", "etc/containers", "share/containers"}) {
        const auto folder = prefix / part;
        if (is_folder(folder) && !contains(engine_root.impersonal, folder))
            engine_root.add({.mounts = {{folder, confine::Bind{folder}}}, .impersonal = {folder}});
    }
    return program;
}

// This and call_podman also add what the engine needs to `engine_root`.
Result<Invocation> call_gvisor(confine::Root& engine_root, const EngineJob& job) {
    engine_root.mounts.push_back({"/bundle/config.json", confine::File{gvisor_bundle(job)}});
    const auto program = TRY(find_gvisor());
    // Newer releases run their kernel from this folder, which they look for beside themselves.
    if (const auto helpers = program.parent() / "gvisor-bin"; is_folder(helpers))
        confine::show_program(engine_root, helpers);
    Strings arguments{confine::show_program(engine_root, program).str(), "--root=/run/runsc"};
    for (const char* flag : gvisor_flags) arguments.push_back(fmt::format("--{}", flag));
    append(arguments, {"run", "--bundle=/bundle", "berm"});
    return Invocation{arguments, engine_environment()};
}

Result<Invocation> call_podman(confine::Root& engine_root, const EngineJob& job) {
    if (exists("/etc/containers")) engine_root.mounts.push_back({"/etc/containers", confine::Bind{"/etc/containers"}});
    const auto podman = TRY(find_podman());
    Strings arguments{show_installed(engine_root, podman).str(),
                      "--root=/run/storage",
                      "--runroot=/run/running",
                      "--tmpdir=/run/libpod",
                      "--storage-driver=vfs",
                      "--cgroup-manager=cgroupfs",
                      "--events-backend=none",
                      "--log-level=error"};
    if (const auto runtime = TRY(runtime_for_podman(job.runtime, podman)))
        arguments.push_back("--runtime=" + show_installed(engine_root, *runtime).str());
    if (const auto conmon = podman.parent() / "conmon"; !confine::is_shown_system_path({}, podman) && exists(conmon))
        arguments.push_back("--conmon=" + show_installed(engine_root, conmon).str());
    append(arguments,
           {"run", "--interactive", "--log-driver=none", "--cgroups=no-conmon", "--init=false", "--hostname=berm",
            "--network=none", "--no-hosts", "--passwd=false", "--sysctl=net.ipv4.ip_unprivileged_port_start=0",
            "--security-opt=no-new-privileges", "--security-opt=label=disable", "--cap-drop=all",
            fmt::format("--tmpfs=/dev/shm:exec,mode=1777,size={}", job.memory.count / 2)});
    for (const auto& capability : job.capabilities) arguments.push_back(fmt::format("--cap-add={}", capability));
    append(arguments, {"--rootfs", task_root});
    append(arguments, job.command);
    // As `podman unshare` sets them. Without them, Podman takes itself for the host's root, and wants control groups.
    auto environment = engine_environment();
    append(environment,
           {"_CONTAINERS_USERNS_CONFIGURED=done", "_CONTAINERS_ROOTLESS_UID=1000", "_CONTAINERS_ROOTLESS_GID=1000"});
    return Invocation{arguments, environment};
}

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

    // gVisor caches files as if nothing else wrote to them.
    [[nodiscard]] ServiceAbilities for_services() const override {
        return {.runs = true, .shares_volumes = !is_gvisor()};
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
        Strings capabilities{"CAP_NET_ADMIN", "CAP_SETFCAP"};
        // Podman's filter passes chroot only for a container that starts with this.
        if (plan.mounting == confine::Mounting::for_builder) capabilities.emplace_back("CAP_SYS_CHROOT");
        const auto engine =
            TRY(call_engine(engine_root, {guest_command(), capabilities, plan.runtime, plan.limits.memory}));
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
