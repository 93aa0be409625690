#include "helpers/guest/tracer.hpp"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "boundary/kernel/seccomp.hpp"
#include "helpers/guest/caller.hpp"
#include "helpers/guest/end_of_input.hpp"

namespace berm::guest {
namespace {

// Beneath the stack pointer, this much may be in use.
constexpr std::uint64_t red_zone = 128;
constexpr int call_boundary = SIGTRAP | 0x80;
// What a shell gives for a program that it may not run.
constexpr int cannot_run = 126;

// The signal says who sent it. Counting them would not do, since two may merge or may not.
bool is_signal_from_tracer(pid_t thread) {
    siginfo_t about{};
    return ptrace(PTRACE_GETSIGINFO, thread, 0, &about) == 0 && about.si_code == SI_TKILL && about.si_pid == getpid();
}

}  // namespace

Result<> Tracer::submit(const Fd& gate) {
    TRY(write_all(gate.get(), std::to_string(getpid())));
    if (TRY(read_some(gate.get())).empty()) return fail("the guest cannot trace the command, to apply the rules");
    return confine::trace_calls();
}

void Tracer::resume(pid_t thread, long signal) const {
    ptrace(telling_.contains(thread) || !unread_marks_.empty() ? PTRACE_SYSCALL : PTRACE_CONT, thread, 0, signal);
}

void Tracer::expect_end_marks(pid_t session, unsigned count) {
    // A thread that waits in a read already must be stopped once, to be told to stop at the read's end.
    if (unread_marks_.empty()) {
        for (const pid_t thread : known_) {
            if (!stopped_.contains(thread)) syscall(SYS_tkill, thread, SIGSTOP);
        }
    }
    unread_marks_[session] += count;
}

void Tracer::look_for_end_mark(pid_t thread) {
    if (unread_marks_.empty() || !take_end_mark(thread)) return;
    auto session = unread_marks_.find(getsid(thread));
    if (session == unread_marks_.end()) session = unread_marks_.begin();
    if (--session->second == 0) unread_marks_.erase(session);
}

std::optional<seccomp_notif> Tracer::take_call(pid_t thread) {
    auto registers = Registers::of(thread);
    if (!registers) return std::nullopt;
    const int call = registers->call();
    const bool is_exec = call == SYS_execve || call == SYS_execveat;
    if (hides_first_argument(thread, *registers)) {
        if (is_exec) starting_[thread] = count_pointers(thread, registers->argument(call == SYS_execve ? 1 : 2));
        if (call == SYS_kill) wake(-1);
    } else if (is_exec) {
        seccomp_notif request{.pid = static_cast<std::uint32_t>(thread), .data = {.nr = call}};
        for (std::size_t index = 0; index < 4; ++index) request.data.args[index] = registers->argument(index);
        return request;
    } else if (call == SYS_kill) {
        const auto target = static_cast<pid_t>(registers->argument(0));
        wake(target == 0 ? -getpgid(thread) : target);
    } else if (call == SYS_statx || call == SYS_newfstatat) {
        registers->argument(call == SYS_statx ? 2 : 3) &= ~std::uint64_t{AT_NO_AUTOMOUNT};
        best_effort(registers->give_to(thread));
    }
    resume(thread);
    return std::nullopt;
}

std::optional<seccomp_notif> Tracer::take_exec(pid_t thread) {
    // Any thread that makes an exec takes the id of its process.
    auto message = static_cast<unsigned long>(thread);
    ptrace(PTRACE_GETEVENTMSG, thread, 0, &message);
    const auto former = static_cast<pid_t>(message);
    const auto arguments = starting_.extract(former);
    if (former != thread) forget(former);
    if (!arguments) {
        resume(thread);
    } else if (const auto program = StartedProgram::read(thread, arguments.mapped())) {
        return (started_[thread] = *program).exec;
    } else {
        kill(thread, SIGKILL);
    }
    return std::nullopt;
}

void Tracer::answer(pid_t thread, int error, const std::string& line) {
    const auto started = started_.extract(thread);
    auto registers = error == 0 ? std::nullopt : Registers::of(thread);
    if (!registers) return resume(thread);
    if (started) {
        const auto call = started.mapped().find_call();
        if (!call) return best_effort(kill(thread, SIGKILL));
        registers->next_instruction() = *call;
    }
    Telling telling{*registers, error,
                    (registers->stack() - red_zone - line.size() - sizeof(long)) & ~(sizeof(long) - 1)};
    telling.must_exit = !started.empty();
    for (std::size_t at = 0; at < line.size(); at += sizeof(long)) {
        long word = 0;
        line.copy(reinterpret_cast<char*>(&word), sizeof word, at);
        telling.overwritten.push_back(ptrace(PTRACE_PEEKDATA, thread, telling.place + at, 0));
        ptrace(PTRACE_POKEDATA, thread, telling.place + at, word);
    }
    registers->argument(0) = STDERR_FILENO;
    registers->argument(1) = telling.place;
    registers->argument(2) = line.size();
    if (!registers->give_to(thread, line.empty() ? SYS_getpid : SYS_write)) return best_effort(kill(thread, SIGKILL));
    telling_[thread] = std::move(telling);
    resume(thread);
}

void Tracer::go_on_telling(pid_t thread) {
    auto now = Registers::of(thread).value_or(Registers{});
    auto told = telling_.find(thread);
    // gVisor stops at the call's start too.
    if (told == telling_.end() || now.has_error(ENOSYS)) return resume(thread);
    auto& [registers, error, place, overwritten, must_exit] = told->second;
    if (must_exit) {
        // The exec itself ends with such a stop.
        if (now.next_instruction() == registers.next_instruction()) return resume(thread);
        registers.argument(0) = cannot_run;
        if (!registers.give_to(thread, SYS_exit_group)) kill(thread, SIGKILL);
    } else {
        for (std::size_t index = 0; index < overwritten.size(); ++index)
            ptrace(PTRACE_POKEDATA, thread, place + (index * sizeof(long)), overwritten[index]);
        registers.set_error(error);
        best_effort(registers.give_to(thread));
    }
    telling_.erase(told);
    resume(thread);
}

void Tracer::adopt(const Fd& gate, Strings typed_command) {
    constexpr long options = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
                             PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD;
    const auto process = static_cast<pid_t>(parse_unsigned(read_some(gate.get()).value_or("")).value_or(0));
    if (ptrace(PTRACE_ATTACH, process, 0, 0) != 0) return;
    TEMP_FAILURE_RETRY(waitpid(process, nullptr, __WALL));
    if (ptrace(PTRACE_SETOPTIONS, process, 0, options) == 0) best_effort(write_all(gate.get(), "go"));
    known_.insert(process);
    typed_[process] = std::move(typed_command);
    resume(process);
}

std::optional<seccomp_notif> Tracer::take_stop(pid_t thread, int status) {
    const int signal = WSTOPSIG(status);
    const int event = status >> 16;
    // A new thread begins with a SIGSTOP that is only for its tracer.
    const bool is_first = signal == SIGSTOP && known_.insert(thread).second;
    const bool is_interrupted = signal == SIGSTOP && is_signal_from_tracer(thread);
    if (is_interrupted || signal == call_boundary) look_for_end_mark(thread);
    if (event == PTRACE_EVENT_SECCOMP) return take_call(thread);
    if (event == PTRACE_EVENT_EXEC) return take_exec(thread);

    if (siginfo_t about{}; is_first || is_interrupted || event != 0) {
        resume(thread);
    } else if (signal == call_boundary) {
        go_on_telling(thread);
    } else if (ptrace(PTRACE_GETSIGINFO, thread, 0, &about) != 0) {
        stopped_.insert(thread);  // this is the stop itself, and not the signal that causes it
    } else {
        resume(thread, signal);
    }
    return std::nullopt;
}

void Tracer::forget(pid_t thread) {
    known_.erase(thread);
    stopped_.erase(thread);
    unread_marks_.erase(thread);
    typed_.erase(thread);
    telling_.erase(thread);
    starting_.erase(thread);
    started_.erase(thread);
}

void Tracer::wake(pid_t target) {
    std::erase_if(stopped_, [&](pid_t thread) {
        const bool is_meant = target == -1 || target == process_of(thread) || target == -getpgid(thread);
        if (is_meant) resume(thread);
        return is_meant;
    });
}

Strings Tracer::typed_command_of(pid_t thread) const {
    for (auto process = process_of(thread); process > 1; process = parent_of(process)) {
        if (const auto found = typed_.find(process); found != typed_.end()) return found->second;
    }
    return {};
}

}  // namespace berm::guest
