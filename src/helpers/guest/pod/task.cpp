#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/files.hpp"
#include "base/process.hpp"
#include "base/sockets.hpp"
#include "boundary/kernel/namespaces.hpp"
#include "boundary/kernel/privileges.hpp"
#include "boundary/plan.hpp"
#include "helpers/guest/pod/pod.hpp"

namespace berm::guest {
namespace {

// For a runtime whose devices cannot be stopped, such as gVisor.
Result<> leave_network(const Strings& addresses) {
    const confine::Owner user{getuid(), getgid()};
    // Its maps belong to root otherwise.
    prctl(PR_SET_DUMPABLE, 1);
    TRY(confine::become_user(user, user));
    TRY(check(unshare(CLONE_NEWNET), "make a network namespace"));
    TRY(confine::start_loopback(addresses));
    TRY(confine::drop_capabilities(confine::Keep::bind_low_ports));
    return check(prctl(PR_SET_DUMPABLE, 0), "protect the guest");
}

}  // namespace

Result<Fd> meet_sidecar() {
    for (const auto due = Clock::now() + container_patience;; poll(nullptr, 0, 20)) {
        if (auto stream = connect_abstract(sidecar_socket); stream || Clock::now() > due) return stream;
    }
}

Result<> settle_in_pod(protocol::Configure& settings) {
    const auto live = TRY(live_devices());
    const auto left = live.empty() ? Result<>{} : leave_network(settings.first_steps.addresses);
    if (!left || !TRY(live_devices()).empty())
        return fail(
            "the pod still has its network ({}), so nothing was run. Its first container needs NET_ADMIN, or its "
            "runtime must allow user namespaces{}",
            some_of(live), left ? "" : ": " + left.error().message);
    for (const auto& name : names_in("/")) {
        if (!name.starts_with(".berm")) settings.readable.push_back("/" + name);
    }
    return {};
}

void fit_to_image(protocol::Spawn& spawn) {
    auto& variables = spawn.environment;
    const auto named = [&](std::string_view name) {
        return std::ranges::find(variables, name, [](const std::string& entry) { return cut(entry, '=').first; });
    };
    for (const auto& entry : environment_entries()) {
        const auto name = cut(entry, '=').first;
        // The kubelet adds these.
        if (name.starts_with("KUBERNETES_") || name == "HOSTNAME") continue;
        if (const auto given = named(name); given == variables.end()) {
            variables.push_back(entry);
        } else if (*given == fmt::format("PATH={}", usual_path_of_images)) {
            *given = entry;
        }
    }
    if (exists("/bin/bash")) return;
    std::ranges::replace(variables, std::string("SHELL=/bin/bash"), "SHELL=/bin/sh");
    if (spawn.command == Strings{"/bin/bash"}) spawn.command = {"/bin/sh"};
}

protocol::MachineUse measure_container() {
    // After the command's name, in /proc/PID/stat.
    constexpr std::size_t first_time = 11;
    constexpr std::size_t resident_pages = 21;
    protocol::MachineUse report;
    for (const auto& name : names_in("/proc")) {
        const auto line = parse_unsigned(name) ? contents_of(Path("/proc") / name / "stat") : "";
        const auto fields = split(std::string_view(line).substr(line.rfind(')') + 1), ' ');
        if (fields.size() <= resident_pages) continue;
        ++report.use.processes;
        report.use.memory += parse_unsigned(fields[resident_pages]).value_or(0) * sysconf(_SC_PAGESIZE);
        for (auto column = first_time; column < first_time + 4; ++column)
            report.use.cpu_milliseconds += parse_unsigned(fields[column]).value_or(0) * 1000 / sysconf(_SC_CLK_TCK);
    }
    return report;
}

}  // namespace berm::guest
