#include "tiers/oci/rootless_engines.hpp"

#include "base/files.hpp"
#include "base/json.hpp"
#include "tiers/oci/container.hpp"

namespace berm::oci {
namespace {

// Later versions would keep the task's writes in a file of their own.
constexpr std::array gvisor_flags{"rootless", "network=none", "ignore-cgroups", "overlay2=none",
                                  "file-access-mounts=exclusive"};

Strings engine_environment() {
    return {"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/run", "XDG_RUNTIME_DIR=/run"};
}

std::string gvisor_bundle(const EngineJob& job) {
    using boost::json::array;
    using boost::json::object;
    const auto kept = to_json(job.capabilities);
    array namespaces;
    for (const char* type : {"pid", "mount", "network", "ipc", "uts"}) namespaces.emplace_back(object{{"type", type}});
    // Unless it is named, gVisor lays a file system in memory over /tmp.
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

Result<std::optional<Path>> runtime_for_podman(const std::string& named) {
    if (!named.empty()) return std::optional(TRY(find_engine(named, "that runtime")));
    // crun refuses a machine that has both kinds of control group.
    const auto runc = exists("/sys/fs/cgroup/unified") ? find_engine("runc", "") : Result<Path>(fail("not needed"));
    return runc ? std::optional(*runc) : std::nullopt;
}

}  // namespace

Result<Path> find_gvisor() {
    return find_engine("runsc", "gVisor (the package runsc)");
}

Result<Path> find_podman() {
    return find_engine("podman", "the package podman");
}

Result<Invocation> call_gvisor(confine::Root& engine_root, const EngineJob& job) {
    engine_root.mounts.push_back({"/bundle/config.json", confine::File{gvisor_bundle(job)}});
    Strings arguments{confine::show_program(engine_root, TRY(find_gvisor())).str(), "--root=/run/runsc"};
    for (const char* flag : gvisor_flags) arguments.push_back(fmt::format("--{}", flag));
    append(arguments, {"run", "--bundle=/bundle", "berm"});
    return Invocation{arguments, engine_environment()};
}

Result<Invocation> call_podman(confine::Root& engine_root, const EngineJob& job) {
    if (exists("/etc/containers")) engine_root.mounts.push_back({"/etc/containers", confine::Bind{"/etc/containers"}});
    Strings arguments{confine::show_program(engine_root, TRY(find_podman())).str(),
                      "--root=/run/storage",
                      "--runroot=/run/running",
                      "--tmpdir=/run/libpod",
                      "--storage-driver=vfs",
                      "--cgroup-manager=cgroupfs",
                      "--events-backend=none",
                      "--log-level=error"};
    if (const auto runtime = TRY(runtime_for_podman(job.runtime)))
        arguments.push_back("--runtime=" + confine::show_program(engine_root, *runtime).str());
    append(arguments,
           {"run", "--interactive", "--log-driver=none", "--cgroups=no-conmon", "--init=false", "--hostname=berm",
            "--network=none", "--no-hosts", "--passwd=false", "--sysctl=net.ipv4.ip_unprivileged_port_start=0",
            "--security-opt=no-new-privileges", "--security-opt=label=disable", "--cap-drop=all",
            fmt::format("--tmpfs=/dev/shm:exec,mode=1777,size={}", job.memory.count / 2)});
    for (const auto& capability : job.capabilities) arguments.push_back(fmt::format("--cap-add={}", capability));
    append(arguments, {"--rootfs", task_root});
    append(arguments, job.command);
    // As `podman unshare` sets them. Without, it takes itself for the host's root, and wants control groups.
    auto environment = engine_environment();
    append(environment,
           {"_CONTAINERS_USERNS_CONFIGURED=done", "_CONTAINERS_ROOTLESS_UID=1000", "_CONTAINERS_ROOTLESS_GID=1000"});
    return Invocation{arguments, environment};
}

}  // namespace berm::oci
