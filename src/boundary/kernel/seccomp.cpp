#include "boundary/kernel/seccomp.hpp"

#include <linux/filter.h>
#include <linux/netlink.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <csignal>
#include <cstring>

#include "base/process.hpp"

namespace berm::confine {
namespace {

// The number of fchmodat2. Later calls have not been reviewed, and fail with ENOSYS as on an older kernel.
constexpr std::uint32_t last_reviewed_call = 452;

constexpr std::array refused_calls{
    // Large or often broken parts of the kernel that no build needs.
    "bpf", "perf_event_open", "userfaultfd", "fanotify_init", "kcmp", "modify_ldt", "move_pages", "migrate_pages",
    // Keyrings are not namespaced.
    "keyctl", "add_key", "request_key",
    // These need a capability, which a nested user namespace would hand back.
    "open_tree", "move_mount", "fsopen", "fsconfig", "fsmount", "fspick", "mount_setattr", "open_by_handle_at",
    "quotactl", "quotactl_fd",
    // The machine's own affairs. The kernel refuses them too.
    "syslog", "acct", "swapon", "swapoff", "reboot", "kexec_load", "kexec_file_load", "init_module", "finit_module",
    "delete_module", "iopl", "ioperm", "uselib"};

// A filter cannot see what these calls ask for. ENOSYS makes their users fall back to plain calls.
constexpr std::array absent_calls{"clone3", "io_uring_setup", "io_uring_enter", "io_uring_register"};

constexpr unsigned long listener_flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;

// The kernel reads an int argument from the low half of the register, so the high half must not count.
scmp_arg_cmp int_is(unsigned argument, std::uint32_t value) {
    return {argument, SCMP_CMP_MASKED_EQ, 0xffffffff, value};
}

class Filter {
public:
    explicit Filter(std::uint32_t otherwise = SCMP_ACT_ALLOW) : context_(seccomp_init(otherwise), seccomp_release) {
        note(seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)));
    }

    void add(std::uint32_t action, const char* call, std::initializer_list<scmp_arg_cmp> conditions = {}) {
        const int number = seccomp_syscall_resolve_name(call);
        if (number == __NR_SCMP_ERROR) note(-EINVAL);
        if (number < 0) return;  // this architecture has no such call
        note(seccomp_rule_add_array(context_.get(), action, number, static_cast<unsigned>(conditions.size()),
                                    conditions.begin()));
    }

    // Older releases of libseccomp have no name for this call.
    void hide_fchmodat2() { last_call_ = last_reviewed_call - 1; }

    void add_all(std::uint32_t action, std::string_view calls) {
        for (const auto call : split(calls, ' ')) add(action, std::string(call).c_str());
    }

    // libseccomp can neither compare call numbers nor pass newer flags, so its program is loaded from here.
    Result<int> load(unsigned long flags) {
        const auto file = TRY(own(memfd_create("filter", MFD_CLOEXEC), "make a file in memory"));
        note(seccomp_export_bpf(context_.get(), file.get()));
        errno = error_;
        if (error_ != 0) return system_failure("build the system call filter");
        TRY(check(lseek(file.get(), 0, SEEK_SET), "read the system call filter"));
        const auto compiled = TRY(read_all(file.get()));

        std::vector<sock_filter> program{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                         BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, last_call_, 0, 1),
                                         BPF_STMT(BPF_RET | BPF_K, SCMP_ACT_ERRNO(ENOSYS))};
        const auto prefix = program.size();
        program.resize(prefix + (compiled.size() / sizeof(sock_filter)));
        std::memcpy(&program[prefix], compiled.data(), compiled.size());
        const sock_fprog whole{static_cast<unsigned short>(program.size()), program.data()};
        TRY(check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "forbid new privileges"));
        const auto loaded = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &whole);
        TRY(check(loaded, "load the system call filter"));
        return static_cast<int>(loaded);
    }

private:
    void note(int outcome) {
        if (outcome < 0) error_ = -outcome;
    }

    std::unique_ptr<void, decltype(&seccomp_release)> context_;
    std::uint32_t last_call_ = last_reviewed_call;
    int error_ = 0;
};

// Leaves Unix, IP and routing sockets. vsock, above all, reaches past a network namespace.
void refuse_socket_families(Filter& filter) {
    const auto unsupported = SCMP_ACT_ERRNO(EAFNOSUPPORT);
    filter.add(unsupported, "socket", {{0, SCMP_CMP_GT, AF_NETLINK, 0}});
    for (std::uint64_t family = AF_INET + 1; family < AF_NETLINK; ++family) {
        if (family != AF_INET6) filter.add(unsupported, "socket", {{0, SCMP_CMP_EQ, family, 0}});
    }
    filter.add(unsupported, "socket", {{0, SCMP_CMP_EQ, AF_NETLINK, 0}, {2, SCMP_CMP_GT, NETLINK_SOCK_DIAG, 0}});
    filter.add(unsupported, "socketpair", {{0, SCMP_CMP_NE, AF_UNIX, 0}});
}

// A bad keyctl request proves the filter: it gives EPERM, and without the filter EOPNOTSUPP or ENOSYS.
Result<> load_and_read_back(Filter& filter) {
    TRY(filter.load(0));
    if (syscall(SYS_keyctl, -1, 0, 0, 0, 0) < 0 && errno == EPERM) return {};
    return fail("the system call filter was loaded, but does not hold");
}

// The guest could not read an undumpable process's arguments. Codex asks to be one, and gives up on an error.
void keep_readable(Filter& filter) {
    filter.add(SCMP_ACT_ERRNO(0), "prctl", {int_is(0, PR_SET_DUMPABLE), {1, SCMP_CMP_EQ, 0, 0}});
}

// The calls beside the renames are for guest::Restarter, about the signals that may come again and again. posix_spawn
// resets every handler, and each report would slow it. Unlike interpreters, it does not ask for the old handler.
void report_renames(Filter& filter) {
    for (const char* call : {"rename", "renameat", "renameat2"}) filter.add(SCMP_ACT_NOTIFY, call);
    const scmp_arg_cmp sets_handler{1, SCMP_CMP_NE, 0, 0};
    const scmp_arg_cmp asks_for_old{2, SCMP_CMP_NE, 0, 0};
    for (const int signal : {SIGALRM, SIGCHLD})
        filter.add(SCMP_ACT_NOTIFY, "rt_sigaction", {int_is(0, signal), sets_handler});
    for (const int signal : {SIGVTALRM, SIGPROF, SIGUSR1, SIGUSR2, SIGWINCH, SIGIO, SIGHUP})
        filter.add(SCMP_ACT_NOTIFY, "rt_sigaction", {int_is(0, signal), sets_handler, asks_for_old});
    for (const auto request : {PTRACE_TRACEME, PTRACE_ATTACH, PTRACE_SEIZE})
        filter.add(SCMP_ACT_NOTIFY, "ptrace", {int_is(0, request)});
}

}  // namespace

Result<> filter_system_calls(FilterOptions options) {
    const auto refuse = SCMP_ACT_ERRNO(EPERM);
    Filter filter;
    for (const char* call : refused_calls) filter.add(refuse, call);
    if (options.mounting == Mounting::refused) filter.add_all(refuse, "mount umount2 pivot_root");
    for (const char* call : absent_calls) filter.add(SCMP_ACT_ERRNO(ENOSYS), call);
    options.sockets == Sockets::none ? filter.add(refuse, "socket") : refuse_socket_families(filter);
    if (options.sockets == Sockets::internet) filter.add(refuse, "socket", {int_is(0, AF_UNIX)});
    // One of a pair of datagram sockets can send to any other.
    if (options.sockets == Sockets::none) filter.add(refuse, "socketpair");
    // curl's resolver needs a pair of stream sockets, which reach only each other.
    for (const std::uint64_t type : {SOCK_DGRAM, SOCK_RAW, SOCK_SEQPACKET}) {
        constexpr std::uint64_t without_flags = 0xf;
        if (options.sockets == Sockets::internet)
            filter.add(refuse, "socketpair", {{1, SCMP_CMP_MASKED_EQ, without_flags, type}});
    }
    if (options.keeps_metadata) {
        // git and skopeo set the modes of their own files, and give up on an error.
        filter.add_all(SCMP_ACT_ERRNO(0), "chmod fchmod fchmodat");
        filter.hide_fchmodat2();
        filter.add_all(refuse,
                       "chown fchown lchown fchownat truncate utime utimes futimesat utimensat setxattr lsetxattr "
                       "fsetxattr removexattr lremovexattr fremovexattr");
    }
    filter.add(refuse, "ioctl", {int_is(1, TIOCSTI)});
    filter.add(refuse, "ioctl", {int_is(1, TIOCLINUX)});
    // The guest is process 1 and has the command's user id, so the command could lower the guest's limits.
    filter.add(refuse, "prlimit64", {int_is(0, 1), {2, SCMP_CMP_NE, 0, 0}});
    if (!options.user_namespaces) {
        const scmp_arg_cmp new_user{0, SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER};
        filter.add(refuse, "clone", {new_user});
        filter.add(refuse, "unshare", {new_user});
        filter.add(refuse, "setns");
    }
    if (options.starts_no_programs) {
        for (const char* call : {"execve", "execveat", "ptrace", "process_vm_readv", "process_vm_writev", "pidfd_getfd",
                                 "pidfd_send_signal", "kill"})
            filter.add(refuse, call);
    }
    // The call reports success and does nothing, since runtimes that pin their threads give up on an error.
    if (options.fixed_cores) filter.add(SCMP_ACT_ERRNO(0), "sched_setaffinity");
    return load_and_read_back(filter);
}

Result<> allow_only(AllowedCalls allowed) {
    Filter filter(SCMP_ACT_ERRNO(EPERM));
    filter.add_all(
        SCMP_ACT_ALLOW,
        "read readv pread64 write writev lseek close poll ppoll brk mmap mremap munmap mprotect madvise futex rseq "
        "set_robust_list sched_yield sched_getaffinity clock_gettime clock_nanosleep gettimeofday getrandom getpid "
        "gettid uname getuid geteuid getgid getegid rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack "
        "restart_syscall "
        "exit exit_group");
    filter.add(SCMP_ACT_ALLOW, "clone", {{0, SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD}});
    filter.add(SCMP_ACT_ERRNO(ENOSYS), "clone3");
    filter.add(SCMP_ACT_ALLOW, "tgkill", {int_is(0, getpid())});
    // Other requests could have a signal sent to any process.
    for (const int request : {F_GETFD, F_GETFL, F_SETFL, F_DUPFD_CLOEXEC, F_SETPIPE_SZ})
        filter.add(SCMP_ACT_ALLOW, "fcntl", {int_is(1, request)});
    if (allowed.reads_files) {
        filter.add_all(SCMP_ACT_ALLOW, "openat openat2 getdents64 fstat newfstatat statx readlink readlinkat");
        filter.add(SCMP_ACT_ALLOW, "fcntl", {int_is(1, F_SETFD), int_is(2, FD_CLOEXEC)});  // for fdopendir
    }
    if (allowed.relays_sockets) {
        filter.add_all(
            SCMP_ACT_ALLOW,
            "recvfrom recvmsg shutdown getsockopt setsockopt splice pipe2 eventfd2 flock pwrite64 fdatasync");
        filter.add(SCMP_ACT_ALLOW, "socketpair", {int_is(0, AF_UNIX), int_is(1, SOCK_SEQPACKET | SOCK_CLOEXEC)});
        // With this flag, a send would connect a socket anew.
        filter.add(SCMP_ACT_ALLOW, "sendmsg", {{2, SCMP_CMP_MASKED_EQ, MSG_FASTOPEN, 0}});
        filter.add(SCMP_ACT_ALLOW, "sendto", {{3, SCMP_CMP_MASKED_EQ, MSG_FASTOPEN, 0}});
    }
    return load_and_read_back(filter);
}

Result<Fd> report_calls(ReportedCalls calls) {
    Filter filter;
    if (calls.renames) report_renames(filter);
    if (calls.binds) filter.add(SCMP_ACT_NOTIFY, "bind");
    if (calls.connects) filter.add(SCMP_ACT_NOTIFY, "connect");
    if (calls.execs) {
        for (const char* call : {"execve", "execveat"}) filter.add(SCMP_ACT_NOTIFY, call);
        keep_readable(filter);
    }
    return Fd(TRY(filter.load(listener_flags)));
}

Result<> trace_calls() {
    const auto trace = SCMP_ACT_TRACE(0);
    Filter filter;
    for (const char* call : {"execve", "execveat"}) filter.add(trace, call);
    filter.add(trace, "kill", {int_is(1, SIGCONT)});
    // Before 2023, gVisor refuses a flag that `ls` always gives.
    if (struct stat status{}; fstatat(AT_FDCWD, "/", &status, AT_NO_AUTOMOUNT) != 0 && errno == EINVAL) {
        filter.add(trace, "statx", {{2, SCMP_CMP_MASKED_EQ, AT_NO_AUTOMOUNT, AT_NO_AUTOMOUNT}});
        filter.add(trace, "newfstatat", {{3, SCMP_CMP_MASKED_EQ, AT_NO_AUTOMOUNT, AT_NO_AUTOMOUNT}});
    }
    keep_readable(filter);
    // gVisor lets a signal from inside end process 1.
    for (const char* call : {"kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"})
        filter.add(SCMP_ACT_ERRNO(0), call, {int_is(0, 1)});
    TRY(filter.load(0));
    return {};
}

Result<> ignore_changes_of_ids() {
    Filter filter;
    filter.add_all(SCMP_ACT_ERRNO(0),
                   "setuid setgid setreuid setregid setresuid setresgid setgroups chown fchown lchown fchownat");
    TRY(filter.load(0));
    return {};
}

Result<> ignore_changes_of_owner() {
    Filter filter;
    filter.add(SCMP_ACT_ERRNO(0), "capset");
    TRY(filter.load(0));
    return ignore_changes_of_ids();
}

Result<> pretend_to_be_root() {
    Filter filter;
    filter.add_all(SCMP_ACT_ERRNO(0), "getuid geteuid getgid getegid");
    TRY(filter.load(0));
    return ignore_changes_of_owner();
}

bool can_report_calls() {
    // The kernel checks the flags before it looks at the missing program.
    if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, listener_flags, nullptr) >= 0 || errno != EFAULT) return false;
    if (prctl(PR_GET_SECCOMP) == 0) return true;
    auto trial = Child::fork([] { return report_calls({.renames = true}) ? 0 : 1; });
    return trial && trial->wait() == 0;
}

}  // namespace berm::confine
