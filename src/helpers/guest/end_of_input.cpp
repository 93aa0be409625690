#include "helpers/guest/end_of_input.hpp"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/files.hpp"
#include "helpers/guest/caller.hpp"
#include "helpers/guest/registers.hpp"

namespace berm::guest {
namespace {

// UTF-8 never has this byte.
constexpr char end_mark = '\xff';
constexpr std::size_t longest_line = 4096;

// What the thread's read or readv has just given it.
std::string bytes_read(pid_t thread, Registers& registers) {
    std::array<iovec, 8> places{};
    auto left = static_cast<std::size_t>(registers.result());
    if (registers.call() == SYS_readv)
        best_effort(
            read_memory(thread, registers.argument(1), {reinterpret_cast<char*>(places.data()), sizeof places}));
    std::string bytes;
    const auto add = [&](std::uint64_t address, std::size_t room) {
        std::string piece(std::min(room, left), '\0');
        if (!piece.empty() && read_memory(thread, address, piece)) bytes += piece;
        left -= piece.size();
    };
    if (registers.call() == SYS_read) add(registers.argument(1), left);
    for (const auto& place : places) add(reinterpret_cast<std::uint64_t>(place.iov_base), place.iov_len);
    return bytes;
}

}  // namespace

unsigned EndMarker::mark(std::string& typed, const termios& modes) {
    if ((modes.c_lflag & ICANON) == 0) {
        in_line_ = 0;
        return 0;
    }
    unsigned marks = 0;
    std::string marked;
    for (const char key : typed) {
        const auto is = [&](int place) {
            return key != _POSIX_VDISABLE && key == static_cast<char>(modes.c_cc[place]);
        };
        if (is(VEOF) && in_line_ == 0) {
            marked += end_mark;
            ++marks;
        }
        marked += key;
        if (is(VEOF) || is(VKILL) || is(VEOL) || key == '\n' || (key == '\r' && (modes.c_iflag & ICRNL) != 0)) {
            in_line_ = 0;
        } else if (is(VERASE)) {
            in_line_ -= std::min<std::size_t>(in_line_, 1);
        } else if ((key & 0xc0) != 0x80) {  // one erase takes a whole character
            ++in_line_;
        }
    }
    typed = std::move(marked);
    return marks;
}

bool take_end_mark(pid_t thread) {
    auto registers = Registers::of(thread);
    if (!registers || (registers->call() != SYS_read && registers->call() != SYS_readv)) return false;
    if (registers->result() == 0 || registers->result() > longest_line) return false;
    // On arm64 the result has taken the descriptor's place, so only a mark that comes alone is believed.
    const bool knows_descriptor = &registers->argument(0) != &registers->result();
    if (!knows_descriptor && registers->result() != 1) return false;
    const auto bytes = bytes_read(thread, *registers);
    if (!contains(bytes, end_mark)) return false;
    const auto source =
        read_link(fmt::format("/proc/{}/fd/{}", thread, knows_descriptor ? registers->argument(0) : 0)).value_or("");
    if (!source.starts_with("/dev/pts/") && source != "/dev/tty") return false;
    if (bytes.ends_with(end_mark)) --registers->result();
    return registers->give_to(thread);
}

}  // namespace berm::guest
