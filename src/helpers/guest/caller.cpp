#include "helpers/guest/caller.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "base/files.hpp"

namespace berm::guest {
namespace {

// Another process's memory, a page at a time: the words of a command mostly share one or two.
class Memory {
public:
    explicit Memory(pid_t owner) : owner_(owner) {}

    Result<std::string> text_at(std::uint64_t address) {
        std::string text;
        while (true) {
            const auto bytes = TRY(from(address + text.size()));
            const auto piece = bytes.substr(0, bytes.find('\0'));
            text += piece;
            TRY(charge(piece.size() + 1));
            if (piece.size() < bytes.size()) return text;
        }
    }

    Result<Strings> list_at(std::uint64_t address) {
        Strings list;
        for (; address != 0; address += sizeof address) {
            std::string bytes(TRY(from(address)).substr(0, sizeof address));
            if (bytes.size() < sizeof address) bytes += TRY(from(address + bytes.size()));
            std::uint64_t pointer = 0;
            std::memcpy(&pointer, bytes.data(), sizeof pointer);
            if (pointer == 0) break;
            TRY(charge(sizeof pointer));
            list.push_back(TRY(text_at(pointer)));
        }
        return list;
    }

private:
    // This divides every real page size, so no read crosses into a page that is not mapped.
    static constexpr std::uint64_t page_size = 1024;
    // The most that the kernel takes for an exec.
    static constexpr std::size_t most_bytes = std::size_t{6} << 20U;
    static constexpr std::size_t most_pages = 64;

    Result<> charge(std::size_t bytes) {
        taken_ += bytes;
        if (taken_ > most_bytes) return Failure(Error{"its arguments are too long", E2BIG});
        return {};
    }

    // The bytes from an address to the end of its page.
    Result<std::string_view> from(std::uint64_t address) {
        const auto start = address - (address % page_size);
        if (!pages_.contains(start)) {
            if (pages_.size() == most_pages) pages_.clear();
            std::string page(page_size, 0);
            TRY(read_memory(owner_, start, page));
            pages_.emplace(start, std::move(page));
        }
        return std::string_view(pages_.at(start)).substr(address - start);
    }

    pid_t owner_;
    std::map<std::uint64_t, std::string> pages_;
    std::size_t taken_ = 0;
};

pid_t number_in_status(pid_t thread, std::string_view field) {
    return static_cast<pid_t>(
        parse_unsigned(field_of(contents_of(fmt::format("/proc/{}/status", thread)), field)).value_or(0));
}

}  // namespace

Path as_seen_from_here(pid_t caller, int folder, const Path& path) {
    if (path.is_absolute() && !path.str().starts_with("/proc") && !path.str().starts_with("/dev")) return path;
    const Path theirs = fmt::format("/proc/{}", caller);
    if (!path.is_absolute()) return theirs / (folder == AT_FDCWD ? "cwd" : fmt::format("fd/{}", folder)) / path;
    for (const Path own : {"/proc/self", "/proc/thread-self"}) {
        if (own.contains(path)) return theirs / path.relative_to(own);
    }
    return Path("/dev/fd").contains(path) ? theirs / path.relative_to("/dev") : path;
}

Result<> read_memory(pid_t thread, std::uint64_t address, std::span<char> into) {
    const iovec ours{into.data(), into.size()};
    const iovec theirs{reinterpret_cast<void*>(address), into.size()};  // NOLINT(performance-no-int-to-ptr)
    auto count = process_vm_readv(thread, &ours, 1, &theirs, 1, 0);
    // gVisor lacks process_vm_readv, and some engines refuse it.
    if (count < 0 && (errno == ENOSYS || errno == EPERM)) {
        const auto memory = open_file(fmt::format("/proc/{}/mem", thread), O_RDONLY).value_or(Fd());
        count = pread(memory.get(), into.data(), into.size(), static_cast<off_t>(address));
        errno = memory ? EFAULT : EPERM;
    }
    return check(count, "read its arguments");
}

pid_t process_of(pid_t thread) {
    return number_in_status(thread, "Tgid");
}

pid_t parent_of(pid_t thread) {
    return number_in_status(thread, "PPid");
}

Fd handle_of(pid_t thread) {
    return Fd(static_cast<int>(syscall(SYS_pidfd_open, process_of(thread), 0)));
}

Fd copy_descriptor(pid_t thread, int descriptor) {
    return Fd(static_cast<int>(syscall(SYS_pidfd_getfd, handle_of(thread).get(), descriptor, 0)));
}

Fd errors_of(pid_t thread) {
    if (auto copy = copy_descriptor(thread, STDERR_FILENO)) return copy;
    // Docker refuses pidfd_getfd. Opening through /proc works for all but a socket.
    return open_file(fmt::format("/proc/{}/fd/2", thread), O_WRONLY | O_APPEND | O_NONBLOCK).value_or(Fd());
}

bool is_told_to_end(pid_t thread) {
    const auto status = contents_of(fmt::format("/proc/{}/status", thread));
    std::uint64_t pending = 0;
    for (const char* field : {"SigPnd", "ShdPnd"})
        pending |= std::strtoull(std::string(field_of(status, field)).c_str(), nullptr, 16);
    return std::ranges::any_of(std::array{SIGHUP, SIGINT, SIGQUIT, SIGTERM},
                               [&](int signal) { return ((pending >> (signal - 1)) & 1U) != 0; });
}

Result<Exec> words_of(const seccomp_notif& request) {
    const std::size_t first = request.data.nr == SYS_execveat ? 1 : 0;
    Memory memory(static_cast<pid_t>(request.pid));
    Exec exec{.path = TRY(memory.text_at(request.data.args[first]))};
    exec.arguments = TRY(memory.list_at(request.data.args[first + 1]));
    return exec;
}

Result<std::optional<Exec>> exec_of(const seccomp_notif& request, Result<Exec> words) {
    const auto caller = static_cast<pid_t>(request.pid);
    const bool relative = request.data.nr == SYS_execveat;
    auto exec = TRY(std::move(words));
    const auto file =
        as_seen_from_here(caller, relative ? static_cast<int>(request.data.args[0]) : AT_FDCWD, exec.path);
    const auto status = status_of(file);
    // A search of PATH tries many missing files. A path through /proc may differ for the caller, so is judged by name.
    if (!status && (errno == ENOENT || errno == ENOTDIR) && !mentions(exec.path.str(), "self/")) return std::nullopt;
    if (status && S_ISLNK(status->st_mode)) exec.target = real_path(file).value_or(read_link(file).value_or(""));
    if (exec.path.empty()) exec.path = exec.target;

    exec.directory = [caller] { return Path(read_link(fmt::format("/proc/{}/cwd", caller)).value_or("/")); };
    exec.environment = [caller, address = request.data.args[relative ? 3 : 2]] {
        return Memory(caller).list_at(address).value_or(Strings{});
    };
    return std::optional(std::move(exec));
}

}  // namespace berm::guest
