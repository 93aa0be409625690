#pragma once

// Owned file descriptors, and reading, writing and passing them. All that berm makes are close-on-exec.

#include <array>
#include <memory>
#include <vector>

#include "base/result.hpp"

namespace berm {

class Fd {
public:
    Fd() = default;
    explicit Fd(int number) : number_(number) {}
    Fd(Fd&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Fd& operator=(Fd&& other) noexcept {
        std::swap(number_, other.number_);
        other.close();
        return *this;
    }
    Fd(const Fd&) = delete;
    Fd& operator=(const Fd&) = delete;
    ~Fd() { close(); }

    [[nodiscard]] int get() const { return number_; }
    explicit operator bool() const { return number_ >= 0; }
    void close();

private:
    int number_ = -1;
};

// Takes ownership of the descriptor that a system call returned. A failed call is reported as `check` does.
Result<Fd> own(long returned, std::string_view action, std::string_view subject = {});
Result<Fd> duplicate(int descriptor);

struct Pipe {
    Fd reader;
    Fd writer;
};
Result<Pipe> make_pipe();
Result<std::pair<Fd, Fd>> make_socket_pair(int type = 1 /* SOCK_STREAM */);

Result<> set_nonblocking(const Fd& fd);
Result<> write_all(int descriptor, std::string_view bytes);
// One read. Empty at the end of the file.
Result<std::string> read_some(int descriptor);
Result<std::string> read_all(int descriptor);
// False if the time ran out. A negative time waits for ever.
bool wait_for(int descriptor, short events, int milliseconds);

Result<> send_descriptor(const Fd& socket, const Fd& sent, std::string_view text = {});
// Appends the bytes that came to `text`, and returns the descriptor that came with them, if any.
Result<Fd> receive_descriptor(const Fd& socket, std::string& text);

// Leaves a descriptor for the process's exit to close, unless too many are left already. The last close of a
// removed folder or a mount namespace is what waits for the disk or the kernel, and the user need not wait with it.
void close_at_exit(Fd fd);
// Closes what this program was started with, above standard error: whatever is not close-on-exec.
void close_inherited();
// For a forked child: closes every descriptor above standard error that is not in `kept`.
void close_all_except(std::vector<int> kept);
void close_everything();

// Not on the stack, where the guard against stack clashes would touch each page in every thread and child.
inline auto make_read_buffer() {
    return std::make_unique_for_overwrite<std::array<char, 65536>>();
}

}  // namespace berm
