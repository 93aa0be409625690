#include "helpers/guest/guest.hpp"

#include <fcntl.h>
#include <linux/random.h>
#include <linux/securebits.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/reboot.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <termios.h>
#include <unistd.h>

// This header needs <sys/socket.h> before it.
#include <linux/vm_sockets.h>

#include <thread>
#include "base/console.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "boundary/kernel/mounts.hpp"
#include "boundary/kernel/namespaces.hpp"
#include "boundary/kernel/privileges.hpp"
#include "boundary/kernel/seccomp.hpp"

namespace berm::guest {
namespace {

using namespace protocol;

// Drivers find their devices in the background. The host ends a machine that waits too long.
Strings await_devices(std::string_view prefix, std::size_t count) {
    while (true) {
        auto names = names_in("/dev");
        std::erase_if(names, [&](const std::string& name) { return !name.starts_with(prefix); });
        if (names.size() >= count) return names;
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
}

Result<> mount_at(const Path& target, const Path& source, const char* type, unsigned long flags, const char* options) {
    TRY(make_folders(target));
    return check(mount(source.c_str(), target.c_str(), type, flags, options), fmt::format("mount {} at", type),
                 target.str());
}

Result<> load_modules(const Fd& folder) {
    auto names = TRY(list_folder(folder));
    std::ranges::sort(names);
    for (const auto& name : names) {
        const auto module = TRY(open_beneath(folder, name, O_RDONLY));
        TRY(check(syscall(SYS_finit_module, module.get(), "", 0), "load the module", name));
        unlinkat(folder.get(), name.c_str(), 0);
    }
    return {};
}

Result<Fd> open_stream() {
    while (environment_variable("BERM_STREAM") != "vsock") {
        // The port has its name a moment before it can be opened.
        auto port = open_file(Path("/dev") / await_devices("vport", 1).front(), O_RDWR);
        if (port || port.error().code != ENXIO) return port;
    }
    auto stream = TRY(own(socket(AF_VSOCK, SOCK_STREAM | SOCK_CLOEXEC, 0), "open a vsock"));
    const sockaddr_vm host{.svm_family = AF_VSOCK, .svm_port = machine_vsock_port, .svm_cid = VMADDR_CID_HOST};
    TRY(check(connect(stream.get(), reinterpret_cast<const sockaddr*>(&host), sizeof host), "reach the host"));
    return stream;
}

// Mounts the disk, and `images` read-only images of the host's files.
Result<> mount_drives(std::size_t images) {
    const Path share = machine_share;
    TRY(make_folders(share));
    // Monitors differ in the order of their drives.
    for (const auto& name : await_devices("vd", images + 1)) {
        const auto device = Path("/dev") / name;
        if (trim(contents_of(Path("/sys/block") / name / "ro")) == "0") {
            TRY(mount_at(machine_disk, device, "ext4", MS_NOATIME,
                         "noinit_itable,commit=1,errors=remount-ro,data_err=abort"));
            continue;
        }
        const auto image = Path("/images") / name;
        TRY(mount_at(image, device, "erofs", MS_RDONLY, ""));
        for (const auto& volume : names_in(image))
            TRY(check(symlink((image / volume).c_str(), (share / volume).c_str()), "link", volume));
    }
    return {};
}

// The kernel's first root cannot be pivoted away from.
Result<> leave_initial_root() {
    const Path root = "/machine";
    TRY(make_folders(root));
    TRY(check(mount("tmpfs", root.c_str(), "tmpfs", 0, "mode=0755"), "mount a root"));
    for (const auto& [type, folder] : {std::pair{"devtmpfs", "dev"}, {"proc", "proc"}, {"sysfs", "sys"}}) {
        TRY(make_folders(root / folder));
        TRY(check(mount(type, (root / folder).c_str(), type, 0, ""), "mount", type));
    }
    TRY(write_file(root / machine_init, ""));
    TRY(check(mount(machine_init, (root / machine_init).c_str(), nullptr, MS_BIND, nullptr), "mount", machine_init));
    TRY(check(chdir(root.c_str()), "enter", root.str()));
    TRY(check(mount(".", "/", nullptr, MS_MOVE, nullptr), "move the root"));
    return check(chroot("."), "change the root");
}

Result<> add_entropy(const std::string& bytes) {
    struct {
        int bits = 256;
        int size = 32;
        std::array<char, 32> seed{};
    } gift;
    bytes.copy(gift.seed.data(), gift.seed.size());
    const auto pool = TRY(open_file("/dev/urandom", O_WRONLY));
    TRY(check(ioctl(pool.get(), RNDADDENTROPY, &gift), "seed the random pool"));
    // Every machine that is restored from one state has the same generator until now.
    return check(ioctl(pool.get(), RNDRESEEDCRNG), "reseed the random generator");
}

Result<> tune_kernel(const Boot& boot) {
    const timespec now{boot.nanoseconds / 1'000'000'000, boot.nanoseconds % 1'000'000'000};
    TRY(check(clock_settime(CLOCK_REALTIME, &now), "set the clock"));
    TRY(add_entropy(boot.entropy));
    if (boot.role == Boot::Role::exporter) return {};
    if (!confine::can_report_calls()) return fail("this kernel is too old. Give `berm vm setup` Linux 5.19 or later");
    TRY(check(sethostname("berm", 4), "set the host name"));
    // What a crash could lose is then a second or two of writing, and the rest is soon written at the end.
    TRY(write_file("/proc/sys/vm/dirty_expire_centisecs", "100"));
    TRY(write_file("/proc/sys/vm/dirty_writeback_centisecs", "100"));
    const auto least_unwritten = 2 * static_cast<std::uint64_t>(getpagesize());  // the kernel takes no less
    TRY(write_file("/proc/sys/vm/dirty_bytes", std::to_string(std::max(boot.most_unwritten, least_unwritten))));
    // As in the native tier, the limit is on memory that is used, and not on what is reserved.
    TRY(write_file("/proc/sys/vm/overcommit_memory", "1"));
    // Root is exempt from its limit on processes. The kernel's own threads count here too.
    const auto most_threads = boot.most_processes + 100 + (20 * sysconf(_SC_NPROCESSORS_ONLN));
    if (boot.role == Boot::Role::root) TRY(write_file("/proc/sys/kernel/threads-max", std::to_string(most_threads)));
    return confine::set_up_loopback(boot.addresses, TRY(open_file("/proc", O_PATH | O_DIRECTORY)));
}

decltype(confine::Mount::what) kind_of_mount(const GuestMount& mount) {
    using namespace confine;
    const auto access = static_cast<Access>(mount.access);
    switch (mount.kind) {
        case GuestMount::Kind::link:
            return confine::Link{mount.source};
        case GuestMount::Kind::file:
            return File{};
        case GuestMount::Kind::bind:
            return Bind{mount.source, access};
        case GuestMount::Kind::freeze:
            return Freeze{};
        case GuestMount::Kind::tmpfs:
            return Tmpfs{mount.source, access};
        case GuestMount::Kind::proc:
            return Proc{};
        case GuestMount::Kind::terminals:
            return Terminals{};
        case GuestMount::Kind::overlay:
            break;
    }
    const auto lower = split(mount.source, ':');
    return Overlay{
        .lower = {lower.begin(), lower.end()}, .upper = mount.upper, .work = mount.work, .honours_sync = true};
}

Result<> give_up_privilege(const Boot& boot) {
    if (boot.role != Boot::Role::root) {
        TRY(check(setresgid(boot.gid, boot.gid, boot.gid), "change group"));
        TRY(check(setresuid(boot.uid, boot.uid, boot.uid), "change user"));
    }
    TRY(check(prctl(PR_SET_SECUREBITS, 0), "let go of the capabilities"));
    using confine::Keep;
    constexpr std::array kept{Keep::nothing, Keep::administer_machine, Keep::read_own_files};
    return confine::drop_capabilities(kept.at(static_cast<std::size_t>(boot.role)));
}

// Returns only on failure.
Result<> become_guest(const Boot& boot, const Fd& stream) {
    std::vector<confine::Mount> mounts;
    mounts.reserve(boot.mounts.size());
    for (const auto& mount : boot.mounts) mounts.push_back({mount.target, kind_of_mount(mount), mount.optional});
    const auto null = TRY(open_file("/dev/null", O_RDWR));
    // Mount points in the home are then the user's. The capabilities last until they are dropped for good.
    TRY(check(prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP), "keep the capabilities"));
    syscall(SYS_setfsgid, boot.gid);
    syscall(SYS_setfsuid, boot.uid);
    TRY(confine::enter_root(mounts, {}));
    syscall(SYS_setfsgid, 0);
    syscall(SYS_setfsuid, 0);
    umask(boot.umask);
    TRY(check(setsid(), "start a session"));
    TRY(give_up_privilege(boot));
    TRY(check(dup2(stream.get(), STDIN_FILENO), "pass the stream"));
    for (const int unused : {STDOUT_FILENO, STDERR_FILENO}) TRY(check(dup2(null.get(), unused), "close a stream"));
    const Strings arguments{"berm-guest", boot.role == Boot::Role::exporter ? "export" : "serve"};
    return check(execve(guest_in_box, pointers_to(arguments).data(), pointers_to({}).data()), "run berm-guest");
}

// Nearly every command starts with these files, and another core is idle while the root is built.
int fetch_common_files() {
    for (const char* file : {"usr/bin/sh", "etc/ld.so.cache", "usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2",
                             "usr/lib/x86_64-linux-gnu/libc.so.6", "usr/lib/aarch64-linux-gnu/ld-linux-aarch64.so.1",
                             "usr/lib/aarch64-linux-gnu/libc.so.6", "usr/lib64/libc.so.6"}) {
        constexpr std::size_t whole = mebibytes(4).count;
        if (const auto opened = open_file(Path(machine_share) / "system" / file, O_RDONLY))
            readahead(opened->get(), 0, whole);
    }
    return 0;
}

Result<Boot> greet_host(const Fd& stream) {
    // A kernel that has lost its timer hangs here, and not in the middle of a task.
    usleep(1000);
    const BootLink::Peer host(TRY(duplicate(stream.get())));
    while (true) {
        host.send(Hello{});
        auto answer = TRY(host.receive(for_ever));
        if (auto* boot = std::get_if<Boot>(&answer)) return std::move(*boot);
    }
}

constexpr const char* drive_driver = "/sys/bus/virtio/drivers/virtio_blk";

// A restored machine has other drives than the saved one had, so the driver must meet them anew. Returns their names.
Result<Strings> let_go_of_drives() {
    auto names = names_in(drive_driver);
    std::erase_if(names, [](const std::string& name) { return !name.starts_with("virtio"); });
    for (const auto& name : names) TRY(write_file(Path(drive_driver) / "unbind", name));
    return names;
}

// Returns once the guest has ended, or the host has hung up.
Result<> run_guest(const Boot& boot, const Fd& stream) {
    const auto guest = TRY(Child::fork(
        [&] {
            say(become_guest(boot, stream).error().message);
            return 1;
        },
        CLONE_NEWPID | CLONE_NEWNS));
    const auto handle = TRY(own(syscall(SYS_pidfd_open, guest.pid(), 0), "watch the guest"));
    // A guest usually sees the hang-up itself, so a rare look will do. Any look at a virtio port can take new input
    // from the device before its interrupt comes. The kernel then wakes nobody, and the guest would wait for ever, so
    // this wakes it.
    constexpr int milliseconds_between_looks = 250;
    while (!wait_for(handle.get(), POLLIN, milliseconds_between_looks)) {
        pollfd look{stream.get(), POLLIN | POLLRDHUP, 0};
        if (poll(&look, 1, 0) <= 0) continue;
        if (look.revents != POLLIN) break;
        kill(guest.pid(), waking_signal);
    }
    return {};
}

// The machine's end could overtake a guest's last words. The host hangs up once it has those.
constexpr int last_words_milliseconds = 2000;

bool is_sent_before_hang_up(const Fd& stream, const std::string& mark) {
    for (std::string tail; wait_for(stream.get(), POLLIN, last_words_milliseconds);) {
        const auto bytes = read_some(stream.get());
        if (!bytes || bytes->empty()) return false;
        tail += *bytes;
        if (!mark.empty() && tail.ends_with(mark)) return true;
        tail.erase(0, tail.size() - std::min(tail.size(), mark.size()));
    }
    return false;
}

Result<> serve_host() {
    const auto devices = TRY(open_file(device_modules, O_RDONLY | O_DIRECTORY));
    const auto file_systems = TRY(open_file(file_system_modules, O_RDONLY | O_DIRECTORY));
    auto loader = TRY(Child::fork([&] {
        const auto loaded = load_modules(file_systems);
        if (!loaded) say(loaded.error().message);
        return 0;
    }));
    TRY(load_modules(devices));
    TRY(leave_initial_root());
    const auto stream = TRY(open_stream());
    const bool is_saved = environment_variable("BERM_SAVED") == "1";
    if (is_saved) loader.wait();
    const auto drives = is_saved ? TRY(let_go_of_drives()) : Strings{};
    const auto boot = TRY(greet_host(stream));
    TRY(tune_kernel(boot));
    for (const auto& name : drives) TRY(write_file(Path(drive_driver) / "bind", name));
    if (boot.has_share)
        TRY(mount_at(machine_share, "host", "9p", MS_RDONLY, "version=9p2000.L,cache=loose,msize=512000"));
    const auto fetcher = TRY(Child::fork(fetch_common_files));
    loader.wait();
    TRY(mount_drives(boot.images));
    TRY(run_guest(boot, stream));
    if (!is_sent_before_hang_up(stream, boot.export_mark)) return {};
    // The task's processes ended with its guest.
    TRY(run_guest({.role = Boot::Role::exporter, .mounts = boot.export_mounts, .uid = boot.uid, .gid = boot.gid},
                  stream));
    wait_for(stream.get(), POLLRDHUP, last_words_milliseconds);
    return {};
}

}  // namespace

void run_machine() {
    if (const auto outcome = serve_host(); !outcome) say(outcome.error().message);
    sync();
    // The journal is then empty, which spares the next machine its replay.
    mount(nullptr, machine_disk, nullptr, MS_REMOUNT | MS_RDONLY, nullptr);
    tcdrain(STDERR_FILENO);
    reboot(environment_variable("BERM_END") == "poweroff" ? RB_POWER_OFF : RB_AUTOBOOT);
    _exit(1);
}

}  // namespace berm::guest
