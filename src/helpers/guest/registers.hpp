#pragma once

// The registers of a thread that is stopped for its tracer, named by their part in a system call.

#include <sys/types.h>
#include <sys/user.h>

#include <cstdint>
#include <optional>

namespace berm::guest {

class Registers {
public:
    using Word = unsigned long long;

    static std::optional<Registers> of(pid_t thread);
    [[nodiscard]] bool give_to(pid_t thread) const;
    // For a thread at the start of a call: gives it these registers, and has it make another call instead.
    [[nodiscard]] bool give_to(pid_t thread, int call);

    [[nodiscard]] int call() const;
    // One of the first four. On arm64, the first is also the result.
    Word& argument(std::size_t index);
    Word& result();
    Word& next_instruction();
    [[nodiscard]] Word stack() const;

    // NOLINTNEXTLINE(modernize-use-integer-sign-comparison): the register holds a negative number's bits
    [[nodiscard]] bool has_error(long error) { return result() == static_cast<Word>(-error); }
    void set_error(long error) { result() = static_cast<Word>(-error); }

private:
    user_regs_struct all_{};
};

// The kernel's own errors, which only a tracer sees.
constexpr long restart_if_handler_asks = 512;
constexpr long restart_always = 513;
constexpr long restart_unless_handled = 514;

// Every instruction of arm64 has this size, the one that makes a call included.
constexpr Registers::Word arm64_instruction = 4;
constexpr std::uint32_t arm64_call = 0xd4000001;

// Linux on arm64 keeps the number of the call under way apart from the registers. Elsewhere these give false.
bool keeps_call_apart(pid_t thread);
bool set_call_apart(pid_t thread, int call);

}  // namespace berm::guest
