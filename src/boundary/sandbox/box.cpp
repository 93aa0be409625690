#include "boundary/sandbox/box.hpp"

#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "boundary/kernel/namespaces.hpp"
#include "boundary/kernel/privileges.hpp"

namespace berm::confine {
namespace {

Keep kept_by(Role role) {
    return role == Role::export_layer ? Keep::read_own_files : Keep::nothing;
}

Result<std::vector<View>> views_for_root_user(const Root& root) {
    std::vector<View> views;
    std::vector<std::pair<Owner, Fd>> mappings;
    for (const auto& path : root.personal) {
        const auto status = status_of(path).value_or(FileStatus{});
        const Owner owner{status.st_uid, status.st_gid};
        auto mapping = std::ranges::find(mappings, owner, [](const auto& known) { return known.first; });
        if (mapping == mappings.end()) {
            auto made = make_id_mapping(owner, nobody_at_all);
            if (!made) return Failure(explain_namespace_failure(made.error()));
            mapping = mappings.emplace(mappings.end(), owner, std::move(*made));
        }
        auto tree = detached_mount(path, &mapping->second);
        if (!tree) {
            return fail(
                "{}. Started by root, berm needs id-mapped mounts (ext4, xfs or btrfs, outside a container). "
                "Run it as an ordinary user",
                tree.error().message);
        }
        views.push_back({path, std::move(*tree)});
    }
    for (const auto& path : root.impersonal) views.push_back({path, TRY(detached_mount(path, nullptr))});
    return views;
}

Result<> pin_to_cores(pid_t pid, std::uint32_t count) {
    cpu_set_t allowed;
    TRY(check(sched_getaffinity(0, sizeof allowed, &allowed), "read the usable cores"));
    std::vector<int> cores;
    for (int core = 0; core < CPU_SETSIZE; ++core) {
        if (CPU_ISSET(core, &allowed)) cores.push_back(core);
    }
    cpu_set_t chosen;
    CPU_ZERO(&chosen);
    // Tasks begin at different cores, so that they do not all share the first. A task's services get its cores.
    for (std::uint32_t index = 0; index < count; ++index) CPU_SET(cores[(getpid() + index) % cores.size()], &chosen);
    return check(sched_setaffinity(pid, sizeof chosen, &chosen), "limit the cores");
}

// Names a process by its id, its start time and the boot, since an id alone may be handed out again.
std::string identity_of(pid_t pid) {
    const auto stat = contents_of(fmt::format("/proc/{}/stat", pid));
    const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
    constexpr std::size_t start_time = 19;
    if (fields.size() <= start_time) return {};
    return fmt::format("{} {} {}", pid, fields[start_time], trim(contents_of("/proc/sys/kernel/random/boot_id")));
}

Result<Fd> make_network(const Fd& proc, const std::optional<Strings>& loopback_addresses) {
    TRY(check(unshare(CLONE_NEWNET), "make a network namespace"));
    if (loopback_addresses) TRY(set_up_loopback(*loopback_addresses, proc));
    return own(openat(proc.get(), "self/ns/net", O_RDONLY | O_CLOEXEC), "open the network namespace");
}

// A network namespace takes the kernel about as long as a sandbox's mounts do, so a child makes it meanwhile.
struct PendingNetwork {
    Child maker;
    Fd answer;
};

// With addresses, the namespace's loopback device is started and gets them too.
Result<PendingNetwork> begin_network(const std::optional<Strings>& loopback_addresses) {
    // Opened now, since the mounts will cover /proc.
    const auto proc = TRY(open_file("/proc", O_PATH | O_DIRECTORY));
    auto ends = TRY(make_socket_pair());
    auto maker = TRY(Child::fork([&] {
        const auto made = make_network(proc, loopback_addresses);
        if (made) return send_descriptor(ends.second, *made) ? 0 : EIO;
        best_effort(write_all(ends.second.get(), made.error().message));
        return made.error().code;
    }));
    return PendingNetwork{std::move(maker), std::move(ends.first)};
}

Result<> enter_network(PendingNetwork& network) {
    std::string reason;
    const auto made = TRY(receive_descriptor(network.answer, reason));
    // The maker has every capability, so it must be gone before a command starts.
    const int error = network.maker.wait();
    if (!made) return Failure(Error{reason.empty() ? "cannot make a network namespace" : reason, error});
    return check(setns(made.get(), CLONE_NEWNET), "enter the network namespace");
}

// The first steps in the new namespaces. They need capabilities there, which some systems withhold.
Result<> claim_namespaces(const BoxSpec& spec, bool started_by_root) {
    TRY(check(unshare(CLONE_NEWCGROUP), "make a cgroup namespace"));
    TRY(check(sethostname("berm", 4), "set the host name"));
    // The seccomp filter forbids user namespaces too. A container may show this setting read-only.
    if (!spec.user_namespaces) best_effort(write_file("/proc/sys/user/max_user_namespaces", "0"));
    if (started_by_root) TRY(check(setgroups(0, nullptr), "drop root's groups"));
    TRY(check(setresgid(spec.user.gid, spec.user.gid, spec.user.gid), "change group"));
    return check(setresuid(spec.user.uid, spec.user.uid, spec.user.uid), "change user");
}

Result<> become_engine(const BoxSpec& spec) {
    TRY(check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "forbid new privileges"));
    TRY(check(dup2(STDIN_FILENO, STDOUT_FILENO), "pass the stream"));
    TRY(check(dup2(spec.engine_errors->get(), STDERR_FILENO), "pass a stream"));
    TRY(check(close_range(3, ~0U, CLOSE_RANGE_CLOEXEC), "close the host's descriptors"));
    const auto& [arguments, environment, directory] = spec.engine;
    return check(execve(arguments.front().c_str(), pointers_to(arguments).data(), pointers_to(environment).data()),
                 "run", arguments.front());
}

// Runs as process 1 of the new namespaces, and returns only on failure. The report is a series of NUL-terminated
// entries: the mounts that were missed, then perhaps an error's kind and text.
Result<> become_guest(const BoxSpec& spec, const std::vector<View>& views, const Fd& stream, const Fd& report) {
    auto pending = begin_network(spec.role == Role::serve ? std::optional(spec.addresses) : std::nullopt);
    const auto await_supervisor = [&]() -> Result<> {
        char step = 0;
        return TEMP_FAILURE_RETRY(read(report.get(), &step, 1)) == 1 ? Result<>{} : fail("the supervisor has gone");
    };
    TRY(await_supervisor());
    auto network = TRY(std::move(pending));
    if (auto claimed = claim_namespaces(spec, !views.empty()); !claimed)
        return Failure(explain_namespace_failure(claimed.error()));
    // Changing user clears the death signal, so the signal is set afterwards. Had the parent died first, the guest
    // would find its stream closed. A ProgramRunner goes by the closed stream alone.
    if (spec.role != Role::run_programs)
        TRY(check(prctl(PR_SET_PDEATHSIG, SIGKILL), "tie the sandbox to its supervisor"));
    TRY(check(setsid(), "leave the user's terminal"));
    const auto null = TRY(open_file("/dev/null", O_RDWR));

    const auto mask = umask(022);
    for (const auto& target : TRY(enter_root(spec.root.mounts, views, await_supervisor)))
        TRY(write_all(report.get(), target.str() + '\0'));
    umask(mask);
    if (auto entered = enter_network(network); !entered) return Failure(explain_namespace_failure(entered.error()));

    TRY(check(dup2(stream.get(), STDIN_FILENO), "pass the stream"));
    if (spec.role == Role::run_engine) return become_engine(spec);
    TRY(drop_capabilities(kept_by(spec.role)));
    TRY(check(dup2(spec.gateway_socket != nullptr ? spec.gateway_socket->get() : null.get(), STDOUT_FILENO),
              "pass the gateway socket"));
    TRY(check(dup2(null.get(), STDERR_FILENO), "close a stream"));
    TRY(check(close_range(3, ~0U, CLOSE_RANGE_CLOEXEC), "close the host's descriptors"));
    constexpr std::array modes{"serve", "export", "run-programs"};
    const Strings arguments{"berm-guest", modes.at(static_cast<std::size_t>(spec.role))};
    return check(execve(protocol::guest_in_box, pointers_to(arguments).data(), pointers_to({}).data()),
                 "run berm-guest");
}

// A box that fails before it has read all that it was sent ends with a reset, after its last words.
std::string read_report(const Fd& report) {
    std::string text;
    for (auto piece = read_some(report.get()); piece && !piece->empty(); piece = read_some(report.get()))
        text += *piece;
    return text;
}

}  // namespace

Result<std::unique_ptr<Box>> Box::start(const BoxSpec& spec) {
    const bool as_root = geteuid() == 0;
    const auto views = as_root ? TRY(views_for_root_user(spec.root)) : std::vector<View>{};
    auto streams = TRY(make_socket_pair());
    auto reports = TRY(make_socket_pair());

    auto process = Child::fork(
        [&] {
            streams.first.close();
            reports.first.close();
            const auto error = become_guest(spec, views, streams.second, reports.second).error();
            best_effort(
                write_all(reports.second.get(),
                          fmt::format("{} {}", error.code == overlay_refused ? "overlay" : "other", error.message)));
            return 1;
        },
        box_namespaces);
    if (!process)
        return Failure(process.error().code == EAGAIN ? process.error() : explain_namespace_failure(process.error()));

    const auto pid = process->pid();
    const Path folder = fmt::format("/proc/{}", pid);
    const auto mapped =
        map_ids(folder, {spec.user.uid, spec.user.gid}, as_root ? nobody_at_all : Owner{geteuid(), getegid()});
    if (!mapped) return Failure(explain_namespace_failure(mapped.error()));
    if (spec.cgroup != nullptr) TRY(spec.cgroup->add(pid));
    if (spec.cores != 0) TRY(pin_to_cores(pid, spec.cores));
    TRY(write_all(reports.first.get(), "1"));

    // Should the machine run out of memory, the kernel picks the box before the user's programs.
    best_effort(write_file(folder / "oom_score_adj", "500"));
    if (!spec.identity_file.empty()) TRY(record(spec.identity_file, pid, spec.cgroup));
    TRY(spec.make_writable());
    // If the box has failed, its report says why.
    best_effort(write_all(reports.first.get(), "2"));
    return std::make_unique<Box>(std::move(*process), std::move(streams.first), std::move(reports.first), spec.role);
}

Result<protocol::Ready> Box::await_ready(Duration patience) {
    const auto report = read_report(report_);
    report_.close();
    for (const auto entry : split(report, '\0')) {
        if (entry.starts_with('/')) {
            missed_.emplace_back(entry);
            continue;
        }
        const auto [code, message] = cut(entry, ' ');
        return Failure(Error{std::string(message), code == "overlay" ? overlay_refused : 0});
    }
    // The namespaces are final, so they are checked at once. If the guest has died, its own error is reported first.
    const auto separated = verify_separated(process());
    close_at_exit(open_file(process() / "ns/mnt", O_RDONLY).value_or(Fd()));
    TRY(guest_.expect_hello(patience));
    const auto ready = TRY(guest_.expect<protocol::Ready>(patience));
    if (!separated) return Failure(separated.error());
    if (role_ != Role::run_engine) TRY(verify_unprivileged(process(), kept_by(role_)));
    return ready;
}

Result<> Box::record(const Path& identity_file, pid_t process, const Cgroup* cgroup) {
    Strings lines{identity_of(process)};
    if (cgroup != nullptr) append(lines, names_of(cgroup->folders()));
    return write_file(identity_file, join(lines, "\n"));
}

Result<> Box::end_recorded(const Path& identity_file, Duration grace) {
    const auto recorded = contents_of(identity_file);
    const auto [identity, groups] = cut(recorded, '\n');
    const auto pid = static_cast<pid_t>(parse_unsigned(cut(identity, ' ').first).value_or(0));
    const auto process = own(syscall(SYS_pidfd_open, pid, 0), "find the sandbox");
    if (process && identity_of(pid) == identity) {
        wait_for(process->get(), POLLIN, static_cast<int>(grace.count()));
        syscall(SYS_pidfd_send_signal, process->get(), SIGKILL, nullptr, 0);
        // Process 1 becomes a zombie only when the rest of its namespace is gone. Its files close earlier.
        if (!wait_for(process->get(), POLLIN, 60'000)) {
            return fail("the sandbox (process {}) will not end. It may be stuck on a disk or a network mount", pid);
        }
    }
    for (const Path group : split(groups, '\n')) rmdir(group.c_str());
    return {};
}

}  // namespace berm::confine
