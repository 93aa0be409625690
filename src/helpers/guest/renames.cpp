#include "helpers/guest/renames.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <linux/seccomp.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstdio>

#include "base/process.hpp"
#include "helpers/guest/caller.hpp"
#include "helpers/guest/lift.hpp"

namespace berm::guest {
namespace {

struct Place {
    Fd parent;
    std::string name;

    [[nodiscard]] bool is_folder() const {
        const auto status = status_of(parent, name);
        return status && S_ISDIR(status->st_mode);
    }
};

struct Rename {
    Place from;
    Place to;
    unsigned flags = 0;
    bool is_between_twins = false;  // two hard links to one file
};

Result<Place> find_place(pid_t caller, int folder, std::uint64_t address) {
    std::array<char, PATH_MAX + 1> text{};
    TRY(read_memory(caller, address, std::span(text).first(PATH_MAX)));
    Path path = text.data();
    auto start = folder == AT_FDCWD || path.is_absolute() ? "cwd" : fmt::format("fd/{}", folder);
    // These would lead to the guest's own descriptors.
    for (const Path own : {"/proc/self/fd", "/dev/fd", "/proc/self"}) {
        if (!own.contains(path.parent().parent())) continue;
        const auto rest = path.relative_to(own);
        const auto [link, beneath] = cut(rest.str(), '/');
        start = fmt::format("{}{}", own.name() == "fd" ? "fd/" : "", link);
        path = beneath;
        break;
    }
    if (contains(Strings{"", ".", ".."}, path.name())) return fail("not a name that can be renamed");

    const auto base = TRY(open_file(fmt::format("/proc/{}/{}", caller, start), O_PATH));
    open_how how{.flags = O_PATH | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_NO_MAGICLINKS};
    const auto parent = path.parent().empty() ? Path(".") : path.parent();
    return Place{TRY(own(syscall(SYS_openat2, base.get(), parent.c_str(), &how, sizeof how), "open")), path.name()};
}

std::uint64_t mount_of(const Fd& folder) {
    struct statx status{};
    statx(folder.get(), "", AT_EMPTY_PATH, STATX_MNT_ID, &status);
    return status.stx_mnt_id;
}

// An overlay can give two links to one file different inode numbers. A mark on one shows whether it is the other.
bool are_twins(const Place& one, const Place& other, const FileStatus& status) {
    const auto access_time_of_other = [&] {
        return status_of(other.parent, other.name).value_or(FileStatus{}).st_atim.tv_sec;
    };
    const auto set_access_time = [&](timespec time) {
        const std::array times{time, timespec{0, UTIME_OMIT}};
        return utimensat(one.parent.get(), one.name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW) == 0;
    };
    const auto before = status_of(other.parent, other.name);
    if (!before || before->st_nlink != status.st_nlink || before->st_size != status.st_size) return false;
    const auto mark = before->st_atim.tv_sec - 1;
    const bool shows = set_access_time({mark, 0}) && access_time_of_other() == mark;
    set_access_time(status.st_atim);
    return shows;
}

// Fails for the renames that need no help.
Result<Rename> troubled_rename_of(const seccomp_notif& request) {
    const auto& call = request.data;
    const auto caller = static_cast<pid_t>(request.pid);
    const bool relative = call.nr == SYS_renameat || call.nr == SYS_renameat2;
    const auto place = [&](std::size_t which) {
        return relative ? find_place(caller, static_cast<int>(call.args[2 * which]), call.args[(2 * which) + 1])
                        : find_place(caller, AT_FDCWD, call.args[which]);
    };
    Rename rename{.from = TRY(place(0)), .flags = call.nr == SYS_renameat2 ? static_cast<unsigned>(call.args[4]) : 0};
    const bool exchange = (rename.flags & RENAME_EXCHANGE) != 0;
    const auto source = status_of(rename.from.parent, rename.from.name).value_or(FileStatus{});
    const bool is_file = !exchange && !S_ISDIR(source.st_mode);
    if (is_file && (source.st_nlink < 2 || rename.flags != 0)) return Failure(Error{});
    rename.to = TRY(place(1));
    struct statfs system{};
    const bool on_overlay = fstatfs(rename.from.parent.get(), &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC;
    if (!on_overlay || mount_of(rename.from.parent) != mount_of(rename.to.parent)) return Failure(Error{});
    rename.is_between_twins = is_file && are_twins(rename.from, rename.to, source);
    if (is_file && !rename.is_between_twins) return Failure(Error{});
    return rename;
}

Path path_of(const Place& place) {
    return Path(read_link(fmt::format("/proc/self/fd/{}", place.parent.get())).value_or("")) / place.name;
}

// Whether the kernel will answer without asking the overlay.
bool is_settled_anyway(const Rename& rename) {
    const bool target_exists = status_of(rename.to.parent, rename.to.name).has_value();
    const auto may_write = [](const Place& place) { return faccessat(place.parent.get(), ".", W_OK | X_OK, 0) == 0; };
    const auto from = path_of(rename.from);
    const auto to = path_of(rename.to);
    if (!may_write(rename.from) || !may_write(rename.to) || from.contains(to) || to.contains(from)) return true;
    if (rename.flags == RENAME_EXCHANGE) return !target_exists;
    return rename.flags > RENAME_NOREPLACE || (target_exists && (rename.flags != 0 || !rename.to.is_folder()));
}

// Returns the error to answer with, or 0 to let the kernel go on.
int prepare(const Rename& rename) {
    // Two workers must not take one tree apart at once.
    const auto turn = open_file("/", O_RDONLY | O_DIRECTORY);
    if (turn) flock(turn->get(), LOCK_EX);
    if (is_settled_anyway(rename)) return 0;
    // The overlay would say EXDEV before it looked at this.
    if (rename.flags == 0 && !names_in(path_of(rename.to)).empty()) return ENOTEMPTY;

    auto lifted = rename.from.is_folder() ? lift_folder(rename.from.parent, rename.from.name) : Result<>{};
    if (lifted && rename.flags == RENAME_EXCHANGE && rename.to.is_folder())
        lifted = lift_folder(rename.to.parent, rename.to.name);
    return lifted ? 0 : lifted.error().code;
}

}  // namespace

void answer_rename(const Fd& listener, const seccomp_notif& request) {
    const auto rename = troubled_rename_of(request);
    if (!rename) return respond(listener, request, 0);
    // That rename does nothing and succeeds, but an overlay can answer ESTALE.
    if (rename->is_between_twins) {
        seccomp_notif_resp done{.id = request.id};
        ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_SEND, &done);
        return;
    }
    // A large folder takes a while, and the terminal must stay alive meanwhile.
    auto worker = Child::fork([&] {
        close_all_except({listener.get(), rename->from.parent.get(), rename->to.parent.get()});
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_SETMASK, &all, nullptr);
        respond(listener, request, prepare(*rename));
        return 0;
    });
    if (worker) {
        worker->release();
    } else {
        respond(listener, request, prepare(*rename));
    }
}

}  // namespace berm::guest
