#include "boundary/kernel/namespaces.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <linux/rtnetlink.h>
#include <csignal>
#include <cstring>

#include "base/files.hpp"
#include "base/process.hpp"

namespace berm::confine {
namespace {

// Uses netlink, since gVisor has no ioctl that adds an address.
Result<> add_address(const Fd& kernel, const std::string& address) {
    struct {
        nlmsghdr header;
        ifaddrmsg what;
        rtattr attribute;
        std::array<char, sizeof(in6_addr)> bytes;
    } request{};
    const bool is_v6 = contains(address, ':');
    const std::size_t size = is_v6 ? sizeof(in6_addr) : sizeof(in_addr);
    request.header = {.nlmsg_len = static_cast<std::uint32_t>(sizeof request - sizeof request.bytes + size),
                      .nlmsg_type = RTM_NEWADDR,
                      .nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | NLM_F_CREATE};
    request.what = {.ifa_family = static_cast<std::uint8_t>(is_v6 ? AF_INET6 : AF_INET),
                    .ifa_prefixlen = static_cast<std::uint8_t>(size * 8),
                    .ifa_index = 1};
    request.attribute = {.rta_len = static_cast<std::uint16_t>(RTA_LENGTH(size)), .rta_type = IFA_LOCAL};
    inet_pton(request.what.ifa_family, address.c_str(), request.bytes.data());
    struct {
        nlmsghdr header;
        nlmsgerr outcome;
    } answer{};
    if (send(kernel.get(), &request, request.header.nlmsg_len, 0) > 0 &&
        recv(kernel.get(), &answer, sizeof answer, 0) > 0) {
        errno = -answer.outcome.error;
        if (errno == 0 || errno == EEXIST) return {};
    }
    return system_failure("give the sandbox the address", address);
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

Result<> start_loopback(const Strings& more_addresses) {
    const auto control = TRY(own(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "open a socket"));
    ifreq loopback{};
    std::memcpy(loopback.ifr_name, "lo", sizeof "lo");
    loopback.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
    TRY(check(ioctl(control.get(), SIOCSIFFLAGS, &loopback), "start the loopback device"));
    return add_loopback_addresses(more_addresses);
}

Result<> set_up_loopback(const Strings& more_addresses, const Fd& proc) {
    TRY(start_loopback(more_addresses));
    return write_all(TRY(open_beneath(proc, "sys/net/ipv4/ip_unprivileged_port_start", O_WRONLY)).get(), "0");
}

Result<> add_loopback_addresses(const Strings& more_addresses) {
    const auto kernel = TRY(own(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE), "open a socket"));
    // With 127.0.0.1 alone, look-ups with AI_ADDRCONFIG find nothing. 192.0.0.8 is the reserved dummy address.
    TRY(add_address(kernel, "192.0.0.8"));
    for (const auto& address : more_addresses) TRY(add_address(kernel, address));
    return {};
}

Result<> become_user(Owner user, Owner outside) {
    TRY(check(unshare(CLONE_NEWUSER), "make a user namespace"));
    const auto set = [](const char* file, const std::string& text) -> Result<> {
        return write_all(TRY(open_file(Path("/proc/self") / file, O_WRONLY)).get(), text);
    };
    best_effort(set("setgroups", "deny"));  // gVisor has no such file
    TRY(set("uid_map", fmt::format("{} {} 1\n", user.uid, outside.uid)));
    return set("gid_map", fmt::format("{} {} 1\n", user.gid, outside.gid));
}

Result<> verify_separated(const Path& process) {
    for (const char* kind : {"user", "mnt", "pid", "net", "ipc", "uts", "cgroup"}) {
        const auto theirs = TRY(read_link(process / "ns" / kind));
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
