#include "base/fd.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <span>

#include "base/system.hpp"

namespace berm {
namespace {

struct DescriptorMessage {
    std::array<char, 4096> text{};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    iovec piece{text.data(), text.size()};
    msghdr header{.msg_iov = &piece, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = sizeof control};
};

Result<std::string> read_through(int descriptor, std::span<char> buffer) {
    const auto count = TEMP_FAILURE_RETRY(read(descriptor, buffer.data(), buffer.size()));
    TRY(check(count, "read"));
    return std::string(buffer.data(), count);
}

}  // namespace

void Fd::close() {
    if (number_ < 0) return;
    const int saved = errno;  // a destructor may run between a failed call and its report
    ::close(std::exchange(number_, -1));
    errno = saved;
}

Result<Fd> own(long returned, std::string_view action, std::string_view subject) {
    TRY(check(returned, action, subject));
    return Fd(static_cast<int>(returned));
}

Result<Fd> duplicate(int descriptor) {
    return own(fcntl(descriptor, F_DUPFD_CLOEXEC, 3), "duplicate a descriptor");
}

Result<> set_nonblocking(const Fd& fd) {
    return check(fcntl(fd.get(), F_SETFL, fcntl(fd.get(), F_GETFL) | O_NONBLOCK), "make a descriptor non-blocking");
}

Result<> write_all(int descriptor, std::string_view bytes) {
    while (!bytes.empty()) {
        const auto written = write(descriptor, bytes.data(), bytes.size());
        if (written >= 0) {
            bytes.remove_prefix(written);
        } else if (errno == EAGAIN) {
            wait_for(descriptor, POLLOUT, -1);
        } else if (errno != EINTR) {
            return system_failure("write");
        }
    }
    return {};
}

Result<std::string> read_some(int descriptor) {
    return read_through(descriptor, *make_read_buffer());
}

Result<std::string> read_all(int descriptor) {
    // Most files are small, and a large buffer would make the heap grow and shrink for each.
    std::array<char, 4096> small{};
    std::string all;
    while (true) {
        const auto piece = TRY(all.size() < small.size() ? read_through(descriptor, small) : read_some(descriptor));
        if (piece.empty()) return all;
        all += piece;
    }
}

bool wait_for(int descriptor, short events, int milliseconds) {
    pollfd watched{descriptor, events, 0};
    return TEMP_FAILURE_RETRY(os::wait_for_any({&watched, 1}, milliseconds)) > 0;
}

Result<> send_descriptor(const Fd& socket, const Fd& sent, std::string_view text) {
    DescriptorMessage message;
    // A descriptor needs a byte to travel with, so a NUL follows the text.
    message.piece.iov_len = text.copy(message.text.data(), message.text.size() - 1) + 1;
    auto* rights = CMSG_FIRSTHDR(&message.header);
    rights->cmsg_len = CMSG_LEN(sizeof(int));
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    const int number = sent.get();
    std::memcpy(CMSG_DATA(rights), &number, sizeof number);
    return check(sendmsg(socket.get(), &message.header, MSG_NOSIGNAL), "pass a descriptor");
}

// Only the parts of a sandbox take descriptors, and macOS has no way to take one as close-on-exec.
#ifdef MSG_CMSG_CLOEXEC
Result<Fd> receive_descriptor(const Fd& socket, std::string& text) {
    DescriptorMessage message;
    const auto count = TEMP_FAILURE_RETRY(recvmsg(socket.get(), &message.header, MSG_CMSG_CLOEXEC));
    TRY(check(count, "receive a descriptor"));
    const auto* rights = CMSG_FIRSTHDR(&message.header);
    int number = -1;
    if (rights != nullptr) std::memcpy(&number, CMSG_DATA(rights), sizeof number);
    text.append(message.text.data(), rights != nullptr && count > 0 ? count - 1 : count);
    return Fd(number);
}
#endif

void close_at_exit(Fd fd) {
    static std::array<Fd, 96> held;
    static std::size_t count = 0;
    if (count < held.size()) held.at(count++) = std::move(fd);
}

void close_inherited() {
    for (const auto& name : names_in(on_macos ? "/dev/fd" : "/proc/self/fd")) {
        const auto number = static_cast<int>(parse_unsigned(name).value_or(0));
        if (number > 2 && fcntl(number, F_GETFD) == 0) close(number);
    }
}

void close_everything() {
    close_all_except({});
    for (int number = 0; number <= STDERR_FILENO; ++number) ::close(number);
}

}  // namespace berm
