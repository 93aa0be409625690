#include "helpers/guest/registers.hpp"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include <array>

namespace berm::guest {
namespace {

template <class Set>
bool move_set(__ptrace_request direction, pid_t thread, long kind, Set& set) {
    iovec place{&set, sizeof set};
    return ptrace(direction, thread, kind, &place) == 0;
}

}  // namespace

std::optional<Registers> Registers::of(pid_t thread) {
    Registers registers;
    if (!move_set(PTRACE_GETREGSET, thread, NT_PRSTATUS, registers.all_)) return std::nullopt;
    return registers;
}

bool Registers::give_to(pid_t thread) const {
    auto copy = all_;
    return move_set(PTRACE_SETREGSET, thread, NT_PRSTATUS, copy);
}

bool keeps_call_apart(pid_t thread) {
    int call = 0;
    return move_set(PTRACE_GETREGSET, thread, NT_ARM_SYSTEM_CALL, call);
}

bool set_call_apart(pid_t thread, int call) {
    return move_set(PTRACE_SETREGSET, thread, NT_ARM_SYSTEM_CALL, call);
}

#ifdef __x86_64__

int Registers::call() const {
    return static_cast<int>(all_.orig_rax);
}

bool Registers::give_to(pid_t thread, int call) {
    all_.orig_rax = call;
    return give_to(thread);
}

Registers::Word& Registers::argument(std::size_t index) {
    return *std::array{&all_.rdi, &all_.rsi, &all_.rdx, &all_.r10}.at(index);
}

Registers::Word& Registers::result() {
    return all_.rax;
}

Registers::Word& Registers::next_instruction() {
    return all_.rip;
}

Registers::Word Registers::stack() const {
    return all_.rsp;
}

#elif defined(__aarch64__)

int Registers::call() const {
    return static_cast<int>(all_.regs[8]);
}

bool Registers::give_to(pid_t thread, int call) {
    all_.regs[8] = call;
    return give_to(thread) && (!keeps_call_apart(thread) || set_call_apart(thread, call));
}

Registers::Word& Registers::argument(std::size_t index) {
    return all_.regs[index];
}

Registers::Word& Registers::result() {
    return all_.regs[0];
}

Registers::Word& Registers::next_instruction() {
    return all_.pc;
}

Registers::Word Registers::stack() const {
    return all_.sp;
}

#else
#error "berm runs on x86-64 and arm64"
#endif

}  // namespace berm::guest
