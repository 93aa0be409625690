// The laptop's half of base/system.hpp. Linux runs it as macOS does, so that the tests cover what a Mac gets. A
// laptop's programs have one thread, so nothing can start a program between making a descriptor and marking it
// close-on-exec.

#include <dirent.h>
#include <fcntl.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>

#include "base/path_walk.hpp"
#include "base/process.hpp"
#include "base/system.hpp"
#include "base/tree.hpp"

namespace berm {
namespace {

int marked(int descriptor, bool blocks = true) {
    if (descriptor < 0) return descriptor;
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    if (!blocks) fcntl(descriptor, F_SETFL, fcntl(descriptor, F_GETFL) | O_NONBLOCK);
    return descriptor;
}

// The poll of macOS refuses devices, and misses the end of a named pipe.
bool needs_select(const pollfd& watch) {
    FileStatus status{};
    return fstat(watch.fd, &status) == 0 && (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode));
}

// Like fd_set, but for descriptors of any number.
class DescriptorSet {
public:
    explicit DescriptorSet(int count) : words_((std::max(count, FD_SETSIZE) / word_bits) + 1) {}
    void add(int number) { words_.at(number / word_bits) |= bit_of(number); }
    [[nodiscard]] bool has(int number) const { return (words_.at(number / word_bits) & bit_of(number)) != 0; }
    fd_set* get() { return reinterpret_cast<fd_set*>(words_.data()); }

private:
    using Word = std::make_unsigned_t<fd_mask>;
    static constexpr int word_bits = NFDBITS;
    static Word bit_of(int number) { return Word{1} << (number % word_bits); }
    std::vector<Word> words_;
};

int select_any(std::span<pollfd> watched, int milliseconds) {
    int count = 0;
    for (const auto& watch : watched) count = std::max(count, watch.fd + 1);
    DescriptorSet readable(count);
    DescriptorSet writable(count);
    for (auto& watch : watched) {
        watch.revents = watch.fd >= 0 && fcntl(watch.fd, F_GETFD) < 0 ? POLLNVAL : 0;
        if (watch.revents != 0) milliseconds = 0;
        if (watch.fd < 0 || watch.revents != 0) continue;
        if ((watch.events & POLLIN) != 0) readable.add(watch.fd);
        if ((watch.events & POLLOUT) != 0) writable.add(watch.fd);
    }
    timeval limit{milliseconds / 1000, static_cast<suseconds_t>(milliseconds % 1000) * 1000};
    if (select(count, readable.get(), writable.get(), nullptr, milliseconds < 0 ? nullptr : &limit) < 0) return -1;
    int ready = 0;
    for (auto& watch : watched) {
        if (watch.fd < 0) continue;
        const int seen = (readable.has(watch.fd) ? POLLIN : 0) | (writable.has(watch.fd) ? POLLOUT : 0);
        // Only poll tells a hang-up from bytes.
        pollfd closer = watch;
        if (poll(&closer, 1, 0) <= 0) closer.revents = 0;
        watch.revents =
            static_cast<short>(watch.revents | (seen & watch.events) | (closer.revents & (POLLHUP | POLLERR)));
        if (watch.revents != 0) ++ready;
    }
    return ready;
}

}  // namespace

Result<Pipe> make_pipe() {
    std::array<int, 2> ends{};
    TRY(check(pipe(ends.data()), "make a pipe"));
    return Pipe{Fd(marked(ends[0])), Fd(marked(ends[1]))};
}

Result<std::pair<Fd, Fd>> make_socket_pair(int type) {
    std::array<int, 2> ends{};
    TRY(check(socketpair(AF_UNIX, type, 0, ends.data()), "make a socket pair"));
    const int buffer = 256 << 10;  // macOS gives 8 KB
    for (const int end : ends) {
        for (const int option : {SO_SNDBUF, SO_RCVBUF}) setsockopt(end, SOL_SOCKET, option, &buffer, sizeof buffer);
    }
    return std::pair{Fd(marked(ends[0])), Fd(marked(ends[1]))};
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): Linux's sorts it
void close_all_except(std::vector<int> kept) {
    std::vector<int> numbers;
    for (const auto& name : names_in("/dev/fd")) numbers.push_back(static_cast<int>(parse_unsigned(name).value_or(0)));
    const auto limit = numbers.empty() ? sysconf(_SC_OPEN_MAX) : 0;
    for (int number = 0; number < limit; ++number) numbers.push_back(number);
    for (const int number : numbers) {
        if (number > STDERR_FILENO && !contains(kept, number)) close(number);
    }
}

Result<Fd> open_beneath(const Fd& folder, const Path& path, int flags, mode_t mode) {
    return open_name_by_name(folder, path, flags, mode, Walk::beneath);
}

Result<Fd> open_in_root(const Fd& folder, const Path& path, int flags) {
    return open_name_by_name(folder, path, flags, 0, Walk::in_root);
}

Result<std::vector<FolderEntry>> list_with_types(const Fd& folder) {
    // The listing takes over a descriptor and its offset, so it gets its own.
    const int number = os::open_at(folder.get(), ".", O_RDONLY | O_DIRECTORY, 0);
    TRY(check(number, "list a folder"));
    const std::unique_ptr<DIR, void (*)(DIR*)> listing(fdopendir(number), [](DIR* done) { closedir(done); });
    if (!listing) {
        const Fd unused(number);
        return system_failure("list a folder");
    }
    std::vector<FolderEntry> entries;
    while (true) {
        errno = 0;
        const auto* entry = readdir(listing.get());
        if (entry == nullptr && errno != 0) return system_failure("list a folder");
        if (entry == nullptr) return entries;
        const std::string_view name = entry->d_name;
        if (name != "." && name != "..") entries.push_back({std::string(name), entry->d_type});
    }
}

Result<Fd> input_of(std::string_view bytes) {
    const Path chosen = environment_variable("TMPDIR");
    const auto folder = chosen.is_absolute() && is_folder(chosen) ? chosen : Path("/tmp");
    auto name = (folder / "berm-XXXXXX").str();
    auto file = TRY(own(marked(mkstemp(name.data())), "make a file in", folder.str()));
    TRY(check(unlink(name.c_str()), "remove", name));
    TRY(write_all(file.get(), bytes));
    TRY(check(lseek(file.get(), 0, SEEK_SET), "rewind", name));
    return file;
}

// A laptop has no overlays.
bool is_opaque(const Path& /*folder*/) {
    return false;
}

bool is_opaque(const Fd& /*folder*/) {
    return false;
}

Result<> make_opaque(const Fd& /*folder*/) {
    return fail("this build of berm has no sandbox, and makes no layers");
}

namespace os {

int open_at(int folder, const char* name, int flags, mode_t mode) {
    // Opening a named pipe must not wait for a writer.
    if ((flags & O_PATH) != 0) flags = (flags & (O_DIRECTORY | O_NOFOLLOW)) | O_RDONLY | O_NONBLOCK | O_NOCTTY;
    return openat(folder, name, flags | O_CLOEXEC, mode);
}

int status_at(int folder, const char* name, FileStatus& status) {
    if (*name == '\0' && folder != AT_FDCWD) return fstat(folder, &status);
    return fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW);
}

int unlink_at(int folder, const char* name) {
    // POSIX says EPERM for a folder, which has other meanings too.
    if (FileStatus status{}; status_at(folder, name, status) != 0 || !S_ISDIR(status.st_mode))
        return unlinkat(folder, name, 0);
    errno = EISDIR;
    return -1;
}

Result<bool> copy_in_kernel(const Fd& /*from*/, const Fd& /*to*/, const Path& /*name*/) {
    return false;
}

// POSIX has no way to tell one file system from another, so git is asked each time.
bool keeps_true_times(const Fd& /*folder*/) {
    return false;
}

int open_socket(int family, bool blocks) {
    return marked(socket(family, SOCK_STREAM, 0), blocks);
}

int accept(const Fd& listener) {
    return marked(::accept(listener.get(), nullptr, nullptr), false);
}

// A socket's path may have only 103 bytes on macOS, so the process steps into the folder.
Result<Fd> with_address_in(const Fd& folder, std::string_view name,
                           const std::function<Result<Fd>(const sockaddr_un&)>& use) {
    sockaddr_un address{.sun_family = AF_UNIX};
    if (name.size() >= sizeof address.sun_path) return fail("the name {} is too long for a socket", name);
    name.copy(address.sun_path, name.size());
    const auto before = TRY(open_file(".", O_PATH | O_DIRECTORY));
    TRY(check(fchdir(folder.get()), "enter the folder of", name));
    auto socket = use(address);
    TRY(check(fchdir(before.get()), "leave the folder of", name));
    return socket;
}

int wait_for_any(std::span<pollfd> watched, int milliseconds) {
    if (std::ranges::any_of(watched, needs_select)) return select_any(watched, milliseconds);
    return poll(watched.data(), static_cast<nfds_t>(watched.size()), milliseconds);
}

// POSIX has no call for this.
Result<Path> own_program() {
#ifdef __APPLE__
    std::array<char, PATH_MAX> path{};
    auto size = static_cast<std::uint32_t>(path.size());
    if (_NSGetExecutablePath(path.data(), &size) != 0) return fail("the path of this program is too long");
    return real_path(path.data());
#else
    return Path(TRY(read_link("/proc/self/exe")));
#endif
}

long fork_into(unsigned long /*clone_flags*/) {
    errno = ENOSYS;
    return -1;
}

Result<Fd> handle_of(pid_t /*child*/, std::string_view /*name*/) {
    return Fd();
}

void kill_and_await(pid_t child, const Fd& /*handle*/) {
    // Until a child is reaped, no other process can have its id.
    siginfo_t ending{};
    if (waitid(P_PID, child, &ending, WEXITED | WNOHANG | WNOWAIT) != 0) return;
    kill(child, SIGKILL);
    TEMP_FAILURE_RETRY(waitid(P_PID, child, &ending, WEXITED | WNOWAIT));
}

void reap_if_ended(pid_t child, const Fd& /*handle*/) {
    waitpid(child, nullptr, WNOHANG);
}

}  // namespace os
}  // namespace berm
