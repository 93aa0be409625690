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
    // This process's uid_map and gid_map belong to root otherwise.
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
        // The kubelet adds these variables.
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

}  // namespace berm::guest
