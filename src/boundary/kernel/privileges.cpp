#include "boundary/kernel/privileges.hpp"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "base/files.hpp"

namespace berm::confine {
namespace {

std::uint32_t mask_of(Keep keep) {
    if (keep == Keep::bind_low_ports) return 1U << CAP_NET_BIND_SERVICE;
    if (keep != Keep::administer_machine) return keep == Keep::read_own_files ? 1U << CAP_DAC_READ_SEARCH : 0;
    std::uint32_t mask = 0;
    for (const unsigned capability : {CAP_CHOWN, CAP_DAC_OVERRIDE, CAP_FOWNER, CAP_FSETID, CAP_KILL, CAP_SETGID,
                                      CAP_SETUID, CAP_SYS_CHROOT, CAP_SYS_PTRACE, CAP_AUDIT_WRITE, CAP_SETFCAP})
        mask |= 1U << capability;
    return mask;
}

}  // namespace

Result<> drop_capabilities(Keep keep) {
    const auto kept = mask_of(keep);
    for (int capability = 0; capability < 64; ++capability) {
        if (((std::uint64_t{kept} >> capability) & 1U) != 0 || prctl(PR_CAPBSET_DROP, capability) == 0) continue;
        if (errno == EINVAL) break;  // past the last that this kernel knows
        return system_failure("drop capabilities");
    }
    __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
    std::array<__user_cap_data_struct, 2> sets{{{kept, kept, kept}}};
    TRY(check(syscall(SYS_capset, &header, sets.data()), "drop capabilities"));
    for (unsigned capability = 0; capability < 32; ++capability) {
        if (((kept >> capability) & 1U) != 0)
            TRY(check(prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0), "keep a capability"));
    }
    return check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "forbid new privileges");
}

Result<> verify_unprivileged(const Path& process, Keep keep) {
    auto status = TRY(read_file(process / "status"));
    // gVisor lacks these two lines, and has no ambient capabilities.
    if (process == Path("/proc/self") && field_of(status, "CapAmb").empty())
        status += fmt::format("CapAmb:\t{:016x}\nNoNewPrivs:\t{}\n", 0, prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0));
    const auto capabilities = fmt::format("{:016x}", mask_of(keep));
    for (const char* set : {"CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb"}) {
        if (field_of(status, set) != capabilities) return fail("the sandbox still has capabilities ({})", set);
    }
    if (field_of(status, "NoNewPrivs") != "1") return fail("the sandbox can still gain privileges");
    if (field_of(status, "Seccomp") != "2") return fail("the sandbox has no system call filter");
    if (keep != Keep::administer_machine && contains(split(field_of(status, "Uid"), '\t'), "0"))
        return fail("the sandbox runs as root");
    return {};
}

}  // namespace berm::confine
