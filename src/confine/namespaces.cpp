#include "confine/namespaces.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "base/files.hpp"
#include "base/process.hpp"

namespace berm::confine {
namespace {

Result<> add_address(const Fd& control, const std::string& address, std::size_t number) {
    struct {
        in6_addr address;
        std::uint32_t prefix_length = 128;
        int device = 1;
    } v6{};
    if (inet_pton(AF_INET6, address.c_str(), &v6.address) == 1) {
        const auto control6 = TRY(own(socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0), "open a socket"));
        return check(ioctl(control6.get(), SIOCSIFADDR, &v6), "give the sandbox the address", address);
    }
    for (const auto& [request, text] : {std::pair{SIOCSIFADDR, address.c_str()}, {SIOCSIFNETMASK, "255.255.255.255"}}) {
        ifreq alias{};
        fmt::format("lo:{}", number).copy(alias.ifr_name, sizeof alias.ifr_name - 1);
        const sockaddr_in value{.sin_family = AF_INET, .sin_addr = {inet_addr(text)}};
        std::memcpy(&alias.ifr_addr, &value, sizeof value);
        TRY(check(ioctl(control.get(), request, &alias), "give the sandbox the address", address));
    }
    return {};
}

bool setting_is(const Path& name, std::string_view value) {
    return trim(contents_of(Path("/proc/sys") / name)) == value;
}

}  // namespace

Result<> map_ids(const Path& process, Owner inside, Owner outside) {
    TRY(write_file(process / "uid_map", fmt::format("{} {} 1\n", inside.uid, outside.uid)));
    // Root leaves setgroups open, so that the box can shed root's groups.
    if (geteuid() != 0) TRY(write_file(process / "setgroups", "deny"));
    return write_file(process / "gid_map", fmt::format("{} {} 1\n", inside.gid, outside.gid));
}

Result<Fd> make_id_mapping(Owner on_disk, Owner seen) {
    const auto holder = TRY(Child::fork(
        [] {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            return pause();
        },
        CLONE_NEWUSER));
    const Path process = fmt::format("/proc/{}", holder.pid());
    TRY(map_ids(process, on_disk, seen));
    return open_file(process / "ns/user", O_RDONLY);
}

Result<Fd> detached_mount(const Path& path, const Fd* id_mapping) {
    auto tree = TRY(
        own(open_tree(AT_FDCWD, path.c_str(), OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC), "copy the mount of", path.str()));
    // A copy of a shared mount would pass the box's mounts back to the host.
    mount_attr attributes{.propagation = MS_PRIVATE};
    if (id_mapping != nullptr) {
        attributes.attr_set = MOUNT_ATTR_IDMAP;
        attributes.userns_fd = id_mapping->get();
    }
    TRY(check(mount_setattr(tree.get(), "", AT_EMPTY_PATH, &attributes, sizeof attributes),
              "make an id-mapped mount of", path.str()));
    return tree;
}

Result<> set_up_loopback(const Strings& more_addresses) {
    const auto control = TRY(own(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "open a socket"));
    ifreq loopback{};
    std::memcpy(loopback.ifr_name, "lo", sizeof "lo");
    loopback.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
    TRY(check(ioctl(control.get(), SIOCSIFFLAGS, &loopback), "start the loopback device"));
    // With 127.0.0.1 alone, look-ups with AI_ADDRCONFIG find nothing. This is the address reserved for dummies.
    std::size_t count = 1;
    TRY(add_address(control, "192.0.0.8", count));
    for (const auto& address : more_addresses) TRY(add_address(control, address, ++count));
    return write_file("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
}

Result<> forbid_user_namespaces() {
    return write_file("/proc/sys/user/max_user_namespaces", "0");
}

Result<> verify_separated(pid_t pid) {
    for (const char* kind : {"user", "mnt", "pid", "net", "ipc", "uts", "cgroup"}) {
        const auto theirs = TRY(read_link(fmt::format("/proc/{}/ns/{}", pid, kind)));
        const auto ours = TRY(read_link(fmt::format("/proc/self/ns/{}", kind)));
        if (theirs == ours) return fail("the sandbox shares the host's {} namespace", kind);
    }
    return {};
}

Error explain_namespace_failure(const Error& error) {
    const auto because = [&](std::string_view cause) {
        return Error{fmt::format("cannot make a sandbox: {}", cause), error.code};
    };
    if (setting_is("user/max_user_namespaces", "0")) {
        return because(
            "user namespaces are disabled. An administrator can enable them with "
            "`sysctl user.max_user_namespaces=15000`");
    }
    if (geteuid() != 0 && setting_is("kernel/unprivileged_userns_clone", "0")) {
        return because(
            "user namespaces are disabled for ordinary users. An administrator can enable them with "
            "`sysctl kernel.unprivileged_userns_clone=1`");
    }
    if (geteuid() != 0 && setting_is("kernel/apparmor_restrict_unprivileged_userns", "1")) {
        return because(
            "AppArmor restricts user namespaces to programs with a profile. `berm doctor --fix` installs berm's");
    }
    if (error.code == ENOSPC || error.code == EUSERS) {
        return because(
            "the limit on user namespaces, or on another kind, is reached or is zero. See `sysctl user`, "
            "or run berm outside the container or sandbox that set it");
    }
    return because(
        fmt::format("user namespaces are refused here ({}). Inside a container or another sandbox, allow "
                    "them there (Docker: `--security-opt seccomp=unconfined`), or run berm outside it",
                    error.message));
}

}  // namespace berm::confine
