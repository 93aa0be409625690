#include "helpers/guest/lift.hpp"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "base/tree.hpp"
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

}  // namespace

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

}  // namespace berm::guest
