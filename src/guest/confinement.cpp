#include "guest/confinement.hpp"

#include "confine/landlock.hpp"
#include "confine/privileges.hpp"
#include "confine/seccomp.hpp"

namespace berm::guest {

Result<protocol::Ready> confine_self(const protocol::Configure& settings) {
    using namespace confine;
    TRY(filter_system_calls({.user_namespaces = settings.user_namespaces, .fixed_cores = settings.fixed_cores}));
    const auto abi = settings.as_root ? 0 : landlock_abi();
    if (abi != 0) TRY(restrict_paths({settings.readable, settings.writable}));
    TRY(verify_unprivileged("/proc/self", settings.as_root ? Keep::administer_machine : Keep::nothing));
    return protocol::Ready{abi};
}

Result<> lower_limit(__rlimit_resource resource, rlim_t most) {
    rlimit limit{};
    TRY(check(getrlimit(resource, &limit), "read a resource limit"));
    limit = {std::min(limit.rlim_cur, most), std::min(limit.rlim_max, most)};
    return check(setrlimit(resource, &limit), "set a resource limit");
}

}  // namespace berm::guest
