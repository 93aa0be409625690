#include "helpers/guest/notifications.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstdio>
#include "base/process.hpp"
#include "base/tree.hpp"
#include "helpers/guest/caller.hpp"
#include "protocol/collector_messages.hpp"

namespace berm::guest {
namespace {

// Lets the owner work in a folder whatever its mode, and puts the mode back afterwards.
class OpenFolder {
public:
    static Result<OpenFolder> open(const Fd& parent, const std::string& name) {
        const auto status = status_of(parent, name);
        if (!status) return system_failure("find", name);
        if (is_locked(*status)) best_effort(fchmodat(parent.get(), name.c_str(), status->st_mode | S_IRWXU, 0));
        open_how how{.flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV};
        const auto opened = syscall(SYS_openat2, parent.get(), name.c_str(), &how, sizeof how);
        if (opened < 0 && errno == EXDEV) errno = EBUSY;  // a mount point
        return OpenFolder(TRY(own(opened, "open", name)), *status);
    }

    OpenFolder(OpenFolder&&) = default;
    OpenFolder& operator=(OpenFolder&&) = delete;
    OpenFolder(const OpenFolder&) = delete;
    OpenFolder& operator=(const OpenFolder&) = delete;
    ~OpenFolder() {
        if (fd_ && is_locked(status_)) fchmod(fd_.get(), status_.st_mode);
    }

    [[nodiscard]] const Fd& fd() const { return fd_; }
    [[nodiscard]] const FileStatus& status() const { return status_; }

private:
    OpenFolder(Fd fd, const FileStatus& status) : fd_(std::move(fd)), status_(status) {}
    static bool is_locked(const FileStatus& status) { return (status.st_mode & S_IRWXU) != S_IRWXU; }

    Fd fd_;
    FileStatus status_;
};

// Copies every file up where it is, and makes the empty folders that will take them.
Result<> make_ready(const Fd& parent, const std::string& name, const Fd& twin) {
    const auto folder = TRY(OpenFolder::open(parent, name));
    for (const auto& entry : TRY(list_folder(folder.fd()))) {
        const auto status = status_of(folder.fd(), entry);
        if (!status) continue;
        if (S_ISDIR(status->st_mode)) {
            const auto inner = TRY(make_folders_beneath(twin, entry));
            TRY(make_ready(folder.fd(), entry, inner));
        } else {
            const std::array times{status->st_atim, status->st_mtim};
            TRY(check(utimensat(folder.fd().get(), entry.c_str(), times.data(), AT_SYMLINK_NOFOLLOW), "copy up",
                      entry));
        }
    }
    return {};
}

// Moves all that is in `name` to `twin_name`, and removes it.
Result<> move_entries(const Fd& parent, const std::string& name, const Fd& twin_parent, const std::string& twin_name) {
    const auto folder = TRY(OpenFolder::open(parent, name));
    TRY(make_folders_beneath(twin_parent, twin_name));
    const auto twin = TRY(OpenFolder::open(twin_parent, twin_name));
    while (unlinkat(parent.get(), name.c_str(), AT_REMOVEDIR) != 0) {  // another process may be adding entries
        if (errno != ENOTEMPTY) return system_failure("remove", name);
        for (const auto& entry : TRY(list_folder(folder.fd()))) {
            const auto status = status_of(folder.fd(), entry);
            if (!status) continue;
            TRY(S_ISDIR(status->st_mode)
                    ? move_entries(folder.fd(), entry, twin.fd(), entry)
                    : check(renameat(folder.fd().get(), entry.c_str(), twin.fd().get(), entry.c_str()), "move", entry));
        }
    }
    const std::array times{folder.status().st_atim, folder.status().st_mtim};
    futimens(twin.fd().get(), times.data());
    fchmod(twin.fd().get(), folder.status().st_mode);
    return {};
}

// Moving a folder to another parent writes to it.
Result<> put_in_place(const Fd& holder, const Fd& parent, const std::string& name) {
    const auto writable = TRY(OpenFolder::open(holder, name));
    return check(renameat(holder.get(), name.c_str(), parent.get(), name.c_str()), "rename", name);
}

// Replaces a folder of an overlay by an equal one that lies wholly in the upper layer, if it does not already.
// Everything that can run out (space, rights) is tried before any entry moves.
Result<> lift_folder(const Fd& parent, const std::string& name) {
    // The twin has the folder's own name inside a holder, so that the host can put it back if the sandbox ends midway.
    const auto holder_name = fmt::format("{}{}", protocol::moving_folder_prefix, getpid());
    TRY(check(mkdirat(parent.get(), holder_name.c_str(), 0700), "make a folder"));
    const auto holder = TRY(open_beneath(parent, holder_name, O_PATH));
    const auto twin = make_folders_beneath(holder, name);
    // Renaming onto a folder that is not empty changes nothing, and the overlay says EXDEV before it says ENOTEMPTY.
    const bool reaches_lower_layer =
        twin && renameat(parent.get(), name.c_str(), parent.get(), holder_name.c_str()) != 0 && errno == EXDEV;
    auto ready = reaches_lower_layer ? make_ready(parent, name, *twin) : Result<>{};
    if (!reaches_lower_layer || !ready) {
        best_effort(remove_tree(fmt::format("/proc/self/fd/{}/{}", parent.get(), holder_name)));
        return ready;
    }
    auto moved = move_entries(parent, name, holder, name);
    if (moved) moved = put_in_place(holder, parent, name);
    // NOLINTNEXTLINE(readability-suspicious-call-argument): this is the way back
    if (!moved) best_effort(move_entries(holder, name, parent, name));
    unlinkat(parent.get(), holder_name.c_str(), AT_REMOVEDIR);
    return moved;
}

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
    // These paths would lead to the guest's own descriptors.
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

// Nearly every rename is of a file with one name. This finds those with one short read and one look.
bool is_of_plain_file(const seccomp_notif& request) {
    constexpr std::size_t usual_path = 256;
    const auto& call = request.data;
    const bool relative = call.nr == SYS_renameat || call.nr == SYS_renameat2;
    if (call.nr == SYS_renameat2 && (call.args[4] & RENAME_EXCHANGE) != 0) return false;
    std::array<char, usual_path + 1> text{};
    const auto caller = static_cast<pid_t>(request.pid);
    if (!read_memory(caller, call.args[relative ? 1 : 0], std::span(text).first(usual_path))) return false;
    const std::string_view path = text.data();
    if (path.size() == usual_path) return false;
    const auto status =
        status_of(as_seen_from_here(caller, relative ? static_cast<int>(call.args[0]) : AT_FDCWD, path));
    return status && !S_ISDIR(status->st_mode) && status->st_nlink == 1;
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
    // The overlay would say EXDEV before it looked at whether the target is empty.
    if (rename.flags == 0 && !names_in(path_of(rename.to)).empty()) return ENOTEMPTY;

    auto lifted = rename.from.is_folder() ? lift_folder(rename.from.parent, rename.from.name) : Result<>{};
    if (lifted && rename.flags == RENAME_EXCHANGE && rename.to.is_folder())
        lifted = lift_folder(rename.to.parent, rename.to.name);
    return lifted ? 0 : lifted.error().code;
}

}  // namespace

void answer_rename(const Fd& listener, const seccomp_notif& request) {
    if (is_of_plain_file(request)) return respond(listener, request, 0);
    const auto rename = troubled_rename_of(request);
    if (!rename) return respond(listener, request, 0);
    // A rename between two links to one file does nothing and succeeds, but an overlay can answer ESTALE.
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
    if (!worker) return respond(listener, request, prepare(*rename));
    worker->release();
}

}  // namespace berm::guest
