// The full build's half of base/system.hpp.

#include <dirent.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/path_walk.hpp"
#include "base/process.hpp"
#include "base/system.hpp"
#include "base/tree.hpp"

namespace berm {

constexpr const char* opaque_mark = "user.overlay.opaque";

Result<Pipe> make_pipe() {
    std::array<int, 2> ends{};
    TRY(check(pipe2(ends.data(), O_CLOEXEC), "make a pipe"));
    return Pipe{Fd(ends[0]), Fd(ends[1])};
}

Result<std::pair<Fd, Fd>> make_socket_pair(int type) {
    std::array<int, 2> ends{};
    TRY(check(socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()), "make a socket pair"));
    return std::pair{Fd(ends[0]), Fd(ends[1])};
}

void close_all_except(std::vector<int> kept) {
    std::ranges::sort(kept);
    int first = 3;
    for (const int number : kept) {
        if (number > first) close_range(first, number - 1, 0);
        first = std::max(first, number + 1);
    }
    if (close_range(first, ~0U, 0) == 0) return;
    // gVisor lacks close_range.
    for (const auto& name : names_in("/proc/self/fd")) {
        const auto number = static_cast<int>(parse_unsigned(name).value_or(0));
        if (number > STDERR_FILENO && !contains(kept, number)) ::close(number);
    }
}

Result<Fd> open_beneath(const Fd& folder, const Path& path, int flags, mode_t mode) {
    open_how how{.flags = static_cast<std::uint64_t>(flags | O_CLOEXEC),
                 .mode = mode,
                 .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS};
    const auto opened = syscall(SYS_openat2, folder.get(), path.empty() ? "." : path.c_str(), &how, sizeof how);
    // gVisor lacks openat2.
    return opened < 0 && errno == ENOSYS ? open_name_by_name(folder, path, flags, mode, Walk::beneath)
                                         : own(opened, "open", path.str());
}

Result<Fd> open_in_root(const Fd& folder, const Path& path, int flags) {
    open_how how{.flags = static_cast<std::uint64_t>(flags | O_CLOEXEC),
                 .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    long opened = -1;
    // A rename or a mount anywhere on the machine makes the kernel give up at a "..".
    for (errno = EAGAIN; opened < 0 && errno == EAGAIN;)
        opened = syscall(SYS_openat2, folder.get(), path.empty() ? "." : path.c_str(), &how, sizeof how);
    return own(opened, "open", path.str());
}

Result<std::vector<FolderEntry>> list_with_types(const Fd& folder) {
    TRY(check(lseek(folder.get(), 0, SEEK_SET), "list a folder"));
    std::vector<FolderEntry> entries;
    alignas(dirent64) std::array<char, 16384> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init): filled below
    while (true) {
        const auto filled = getdents64(folder.get(), buffer.data(), buffer.size());
        TRY(check(filled, "list a folder"));
        if (filled == 0) return entries;
        for (ssize_t at = 0; at < filled;) {
            const auto* entry = reinterpret_cast<const dirent64*>(&buffer[at]);
            const std::string_view name = entry->d_name;
            if (name != "." && name != "..") entries.push_back({std::string(name), entry->d_type});
            at += entry->d_reclen;
        }
    }
}

Result<Fd> input_of(std::string_view bytes) {
    auto file = TRY(own(memfd_create("input", MFD_CLOEXEC), "make a file in memory"));
    TRY(write_all(file.get(), bytes));
    TRY(check(lseek(file.get(), 0, SEEK_SET), "rewind a file in memory"));
    return file;
}

bool is_opaque(const Path& folder) {
    char value = 0;
    return lgetxattr(folder.c_str(), opaque_mark, &value, 1) == 1 && value == 'y';
}

bool is_opaque(const Fd& folder) {
    char value = 0;
    return fgetxattr(folder.get(), opaque_mark, &value, 1) == 1 && value == 'y';
}

Result<> make_opaque(const Fd& folder) {
    return check(fsetxattr(folder.get(), opaque_mark, "y", 1, 0), "mark a folder as replaced");
}

namespace os {

int open_at(int folder, const char* name, int flags, mode_t mode) {
    return openat(folder, name, flags | O_CLOEXEC, mode);
}

int status_at(int folder, const char* name, FileStatus& status) {
    return fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW | (folder == AT_FDCWD ? 0 : AT_EMPTY_PATH));
}

int unlink_at(int folder, const char* name) {
    return folder == AT_FDCWD ? unlink(name) : unlinkat(folder, name, 0);
}

Result<bool> copy_in_kernel(const Fd& from, const Fd& to, const Path& name) {
    if (ioctl(to.get(), FICLONE, from.get()) == 0) return true;
    ssize_t sent = 1;
    while (sent > 0) sent = sendfile(to.get(), from.get(), nullptr, 1U << 30U);
    // eCryptfs takes no sendfile.
    if (sent < 0 && errno != EINVAL) return system_failure("copy", name.str());
    return sent == 0;
}

bool keeps_true_times(const Fd& folder) {
    constexpr std::array<std::uint32_t, 6> kinds{EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,  BTRFS_SUPER_MAGIC,
                                                 TMPFS_MAGIC,      F2FS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC};
    struct statfs disk{};
    return fstatfs(folder.get(), &disk) == 0 && contains(kinds, static_cast<std::uint32_t>(disk.f_type));
}

int open_socket(int family, bool blocks) {
    return socket(family, SOCK_STREAM | SOCK_CLOEXEC | (blocks ? 0 : SOCK_NONBLOCK), 0);
}

int accept(const Fd& listener) {
    return accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK);
}

Result<Fd> with_address_in(const Fd& folder, std::string_view name,
                           const std::function<Result<Fd>(const sockaddr_un&)>& use) {
    sockaddr_un address{.sun_family = AF_UNIX};
    fmt::format("/proc/self/fd/{}/{}", folder.get(), name).copy(address.sun_path, sizeof address.sun_path - 1);
    return use(address);
}

int wait_for_any(std::span<pollfd> watched, int milliseconds) {
    return poll(watched.data(), watched.size(), milliseconds);
}

// The link still says where berm was if an upgrade has replaced it.
Result<Path> own_program() {
    return Path(TRY(read_link("/proc/self/exe")));
}

long fork_into(unsigned long clone_flags) {
    return syscall(SYS_clone, clone_flags | SIGCHLD, 0, 0, 0, 0);
}

Result<Fd> handle_of(pid_t child, std::string_view name) {
    return own(syscall(SYS_pidfd_open, child, 0), "watch", name);
}

void kill_and_await(pid_t /*child*/, const Fd& handle) {
    constexpr int patience_ms = 5000;
    syscall(SYS_pidfd_send_signal, handle.get(), SIGKILL, nullptr, 0);
    wait_for(handle.get(), POLLIN, patience_ms);
}

void reap_if_ended(pid_t /*child*/, const Fd& handle) {
    siginfo_t ending{};
    waitid(P_PIDFD, handle.get(), &ending, WEXITED | WNOHANG);
}

}  // namespace os
}  // namespace berm
