#include "boundary/sandbox/guest_confinement.hpp"

#include <sys/prctl.h>
#include <sys/stat.h>

#include <linux/capability.h>
#include "boundary/kernel/landlock.hpp"
#include "boundary/kernel/namespaces.hpp"
#include "boundary/kernel/privileges.hpp"
#include "boundary/kernel/seccomp.hpp"

namespace berm::confine {
namespace {

Result<> take_first_steps(const protocol::FirstSteps& steps) {
    umask(steps.umask);
    if (!steps.maps_user) return {};
    TRY(add_loopback_addresses(steps.addresses));
    TRY(become_user({steps.uid, steps.gid}, {}));
    TRY(drop_capabilities(Keep::nothing));
    return check(prctl(PR_SET_DUMPABLE, 0), "protect the guest");
}

}  // namespace

bool must_trace(const protocol::Configure& settings) {
    static const bool lacks_notifications = settings.first_steps.in_container && !can_report_calls();
    return lacks_notifications;
}

Result<protocol::Ready> confine_self(const protocol::Configure& settings) {
    if (settings.first_steps.in_container) TRY(take_first_steps(settings.first_steps));
    TRY(filter_system_calls({.user_namespaces = settings.user_namespaces,
                             .mounting = settings.mounts_for_builder ? Mounting::for_builder : Mounting::refused,
                             .fixed_cores = settings.fixed_cores}));
    // Landlock forbids every mount.
    const auto abi = settings.as_root || settings.mounts_for_builder ? 0 : landlock_abi();
    if (abi != 0) TRY(restrict_paths({settings.readable, settings.writable}));
    const bool left_pods_network = settings.first_steps.in_pod && prctl(PR_CAPBSET_READ, CAP_NET_BIND_SERVICE) == 1;
    const auto kept = left_pods_network ? Keep::bind_low_ports : Keep::nothing;
    TRY(verify_unprivileged("/proc/self", settings.as_root ? Keep::administer_machine : kept));
    if (settings.company.is_service) TRY(ignore_changes_of_owner());
    return protocol::Ready{abi, must_trace(settings)};
}

Result<> lower_limit(__rlimit_resource resource, rlim_t most) {
    rlimit limit{};
    TRY(check(getrlimit(resource, &limit), "read a resource limit"));
    limit = {std::min(limit.rlim_cur, most), std::min(limit.rlim_max, most)};
    return check(setrlimit(resource, &limit), "set a resource limit");
}

}  // namespace berm::confine
