#include <unistd.h>

#include "base/json.hpp"
#include "boundary/kernel/privileges.hpp"
#include "tiers/collector.hpp"
#include "tiers/native/folder_tier.hpp"
#include "tiers/native/native.hpp"
#include "tiers/native/sandbox.hpp"
#include "tiers/oci/docker_container.hpp"
#include "tiers/oci/oci.hpp"
#include "tiers/trial.hpp"

namespace berm::oci {
namespace {

class DockerSandbox : public native::WatchedSandbox {
public:
    protocol::GuestLink& guest() override { return container->guest(); }
    std::string explain_loss(const Error& error) override { return container->log().explain(error).message; }

    std::unique_ptr<DockerContainer> container;
};

// There is no user namespace, so the id inside is a real one.
confine::Owner real_user() {
    return geteuid() == 0 ? confine::nobody_at_all : confine::Owner{geteuid(), getegid()};
}

Result<> refuse_what_cannot_hold(const Plan& plan) {
    const auto* remedy = "Leave it out, or choose another tier";
    if (plan.limits.io_per_second) return fail("--io cannot be enforced in the docker tier. {}", remedy);
    if (plan.user_namespaces) return fail("--user-namespaces: Docker's own filter refuses them. {}", remedy);
    if (!plan.local_addresses.empty())
        return fail("the docker tier can reach hosts by name only, and not {}. {}", plan.local_addresses.front(),
                    remedy);
    return {};
}

Strings options_for(const Plan& plan) {
    const auto& limits = plan.limits;
    Strings options{"--sysctl=net.ipv4.ip_unprivileged_port_start=0", "--oom-score-adj=500",
                    fmt::format("--memory={}", limits.memory.count),
                    fmt::format("--memory-swap={}", limits.memory.count),
                    fmt::format("--tmpfs=/dev/shm:exec,mode=1777,size={}", limits.memory.count / 2)};
    // The extra process is the guest. Another kernel's own threads would count, and that kernel holds the limit itself.
    if (engine::shares_host_kernel(plan.runtime)) options.push_back(fmt::format("--pids-limit={}", limits.pids + 1));
    if (limits.cpus) options.push_back(fmt::format("--cpus={:g}", static_cast<std::uint32_t>(*limits.cpus) / 1000.0));
    if (!plan.runtime.empty()) options.push_back("--runtime=" + plan.runtime);
    return options;
}

// berm's helper starts far sooner than Docker's client.
Result<Json> facts_of_container(const DockerClient& docker, const std::string& name) {
    const Strings call{TRY(find_own_program("berm-docker")).str(), "inspect", docker.socket().str(), name};
    const auto answer = TRY(TRY(Capture::start({call}, TRY(input_of("")))).finish());
    if (answer.status != 0) return fail("Docker cannot describe the container: {}", trim(answer.output));
    return parse_json(answer.output).value_or(Json());
}

// The daemon drops a limit that the kernel lacks, with only a warning.
Result<> verify_container(const Json& facts, const Plan& plan) {
    const auto lacks = [](const char* what) {
        return fail(
            "Docker cannot enforce {} on this machine. `docker info` says what it lacks; or choose another tier", what);
    };
    if (number_at(facts, "/HostConfig/Memory") == 0) return lacks("a memory limit");
    if (plan.limits.cpus && number_at(facts, "/HostConfig/NanoCpus") == 0) return lacks("--cpus");
    if (!engine::shares_host_kernel(plan.runtime)) return {};
    if (number_at(facts, "/HostConfig/PidsLimit") <= 0) return lacks("a limit on processes");
    if (const auto usual = text_at(facts, "/HostConfig/Runtime"); !engine::shares_host_kernel(usual))
        return fail("this Docker's default runtime is {0}. Name it, with `--runtime {0}`", usual);
    const Path process = fmt::format("/proc/{}", number_at(facts, "/State/Pid"));
    if (const auto status = contents_of(process / "status");
        cut(field_of(status, "Uid"), '\t').first != std::to_string(real_user().uid))
        return fail(
            "this Docker is rootless, maps user ids or runs elsewhere, so its containers cannot use your files. Choose "
            "another tier, such as podman");
    return confine::verify_unprivileged(process, confine::Keep::nothing);
}

Features describe_container(const Plan& plan, const std::string& runtime, const protocol::Ready& ready) {
    const auto& limits = plan.limits;
    const bool is_plain = engine::shares_host_kernel(runtime);
    Features features{
        {"engine", is_plain ? "Docker, the weakest tier: no user namespace, and a daemon that is root" : "Docker"},
        {"runtime", runtime},
        {"kernel", is_plain ? "the host's" : runtime + "'s own"},
        {"capabilities", "none"},
        {"seccomp", "on"}};
    append(features, native::describe_guest(ready, confine::Workspace::copy, true));
    append(features, {{"memory", fmt::format("{} by cgroup", limits.memory)},
                      {"pids", fmt::format("{} by {}", limits.pids, is_plain ? "cgroup" : "rlimit")},
                      {"disk", fmt::format("{} by a watchdog that sees only readable folders", limits.disk)}});
    if (limits.cpus)
        features.emplace_back("cpus", fmt::format("{:g} by cgroup", static_cast<std::uint32_t>(*limits.cpus) / 1000.0));
    return features;
}

// This file of the state names the runtime of a sandbox that has a kernel of its own.
constexpr const char* runtime_note = "runtime";

// The container has no capability, so it cannot read what the task made unreadable. The caller then keeps the layer.
Result<protocol::ExportLink> collect_in_container(const CollectorRoot& root, const Path& state) {
    const auto runtime = contents_of(state / runtime_note);
    const auto whole = root.whole();
    const std::shared_ptr container = TRY(DockerContainer::start(
        TRY(DockerClient::find()), {.root = whole,
                                    .data = contents_of(state / "data"),
                                    .state = {root.scratch},
                                    .user = real_user(),
                                    .options = runtime.empty() ? Strings{} : Strings{"--runtime=" + runtime},
                                    .command = collector_command()}));
    TRY(container->guest().expect<protocol::Ready>(native::guest_patience));
    return export_link_of(container);
}

class DockerTier : public native::FolderTier {
public:
    [[nodiscard]] Isolation isolation() const override { return Isolation::docker; }
    [[nodiscard]] Diagnoses examine(const Host& host, const Settings& /*settings*/) const override {
        return {examine_engine(host, *this, "docker")};
    }
    // Docker would leave files of root's in the layer.
    [[nodiscard]] const Tier& for_packages() const override { return native::tier(); }
    [[nodiscard]] ServiceAbilities for_services() const override {
        return {.runs = true, .shares_volumes = true, .splits_limits = true};
    }

    [[nodiscard]] Result<> probe(const Path& /*data*/) const override {
        TRY(DockerClient::find());
        return {};
    }

    [[nodiscard]] Result<std::unique_ptr<Sandbox>> start(const Plan& wanted, const Path& state,
                                                         const Starter& /*starter*/) const override {
        TRY(refuse_what_cannot_hold(wanted));
        const auto plan = with_user(wanted, real_user().uid, real_user().gid);
        const auto docker = TRY(DockerClient::find());
        TRY(make_folders(state, 0700));
        if (!engine::shares_host_kernel(plan.runtime)) TRY(write_file(state / runtime_note, plan.runtime));
        auto sandbox = std::make_unique<DockerSandbox>();
        auto root = native::task_root(plan, {state}, confine::Workspace::copy);
        TRY(sandbox->fill_state(plan, root, {state}, confine::Workspace::copy));
        root.add(TRY(confine::guest_root()));
        root.mounts.push_back(confine::memory_folder("/run", plan.limits.memory));
        sandbox->container = TRY(DockerContainer::start(
            docker, {root, plan.data, {state}, real_user(), options_for(plan), guest_command()}));

        auto settings = container_settings(plan, root, confine::Workspace::copy);
        // The kernel would count all of the user's processes against an rlimit.
        if (engine::shares_host_kernel(plan.runtime)) settings.most_processes = 0;
        // Caches and an image's folders are overlays.
        settings.mend_renames = engine::shares_host_kernel(plan.runtime);
        sandbox->guest().send(settings);
        const auto facts = TRY(facts_of_container(docker, sandbox->container->name()));
        const auto ready = sandbox->guest().expect<protocol::Ready>(native::guest_patience);
        if (!ready) return Failure(sandbox->container->log().explain(ready.error()));
        TRY(verify_container(facts, plan));

        const auto process = static_cast<pid_t>(number_at(facts, "/State/Pid"));
        TRY(confine::Box::record(confine::State{state}.identity(), process, nullptr));
        sandbox->watched.box = fmt::format("/proc/{}", process);
        sandbox->watched.group = confine::MemoryGroup::of(process);
        const auto runtime = text_at(facts, "/HostConfig/Runtime");
        sandbox->enforced = describe_container(plan, runtime, *ready);
        if (engine::shares_host_kernel(runtime))
            sandbox->remarks.emplace_back(
                "plain Docker is the weakest tier: it has no user namespace, and its daemon is root");
        return std::unique_ptr<Sandbox>(std::move(sandbox));
    }

    [[nodiscard]] Result<> kill(const Path& state) const override { return DockerContainer::end_recorded({state}); }

    // A native sandbox is stricter than a plain container. But a machine may have Docker because it allows no user
    // namespaces.
    [[nodiscard]] Result<protocol::ExportLink> run_collector(const CollectorRoot& root,
                                                             const Path& state) const override {
        if (exists(state / runtime_note)) return collect_in_container(root, state);
        auto plain = FolderTier::run_collector(root, state);
        return plain ? plain : collect_in_container(root, state);
    }
};

}  // namespace

const Tier& docker_tier() {
    static const DockerTier docker;
    return docker;
}

}  // namespace berm::oci
