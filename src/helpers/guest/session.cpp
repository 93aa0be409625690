#include "helpers/guest/session.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include "base/console.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "boundary/kernel/seccomp.hpp"
#include "boundary/plan.hpp"
#include "boundary/sandbox/guest_confinement.hpp"
#include "helpers/guest/containers/containers.hpp"
#include "helpers/guest/roles.hpp"
#include "helpers/guest/services.hpp"
#include "helpers/guest/tracer.hpp"

namespace berm::guest {
namespace {

using namespace protocol;

// The command's ends of what a session opened.
struct Launch {
    std::array<Fd, 3> standard;
    Fd terminal;
    Fd report;  // takes the seccomp listener, the tracer's gate or the reason for a failure; closed before the exec
};

void reset_signals() {
    for (int number = 1; number < NSIG; ++number) best_effort(std::signal(number, SIG_DFL));
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
}

// The kernel ignores Ctrl-Z for a session's leader, so the command runs as a job beneath one. The leader stops and
// ends when the command does, which is how the guest learns of both.
[[noreturn]] void lead_session(pid_t command) {
    close_everything();
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) best_effort(std::signal(number, SIG_IGN));
    int status = 0;
    while (TEMP_FAILURE_RETRY(waitpid(command, &status, WUNTRACED)) > 0 && WIFSTOPPED(status)) {
        best_effort(raise(SIGSTOP));
        // The guest has woken the foreground job already, and a second SIGCONT could undo the next Ctrl-Z.
        siginfo_t change{};
        waitid(P_PID, command, &change, WCONTINUED | WSTOPPED | WNOHANG | WNOWAIT);
        if (change.si_pid == 0) kill(-command, SIGCONT);
    }
    _exit(shell_status(status));
}

Result<> become_foreground_job(const Fd& terminal) {
    TRY(check(ioctl(terminal.get(), TIOCSCTTY, 0), "take the terminal"));
    const pid_t command = fork();
    TRY(check(command, "start a process"));
    if (command != 0) lead_session(command);
    best_effort(std::signal(SIGTTOU, SIG_IGN));
    TRY(check(setpgid(0, 0), "start a job"));
    TRY(check(tcsetpgrp(terminal.get(), getpid()), "bring the job to the foreground"));
    best_effort(std::signal(SIGTTOU, SIG_DFL));
    return {};
}

// Returns the tracer's gate, where there is one.
Result<Fd> prepare_process(const Spawn& spawn, const Configure& settings, const Launch& launch) {
    reset_signals();
    TRY(check(setsid(), "start a session"));
    if (launch.terminal) TRY(become_foreground_job(launch.terminal));
    for (int number = 0; number < 3; ++number)
        TRY(check(dup2(launch.standard.at(number).get(), number), "set up a stream"));

    // The kernel counts processes by user namespace. The guest and a terminal's leader are not the command's. The
    // guest's second thread, where it has one, does take one of the command's.
    if (settings.most_processes != 0)
        TRY(confine::lower_limit(RLIMIT_NPROC, settings.most_processes + (launch.terminal ? 2 : 1)));
    TRY(confine::lower_limit(RLIMIT_FSIZE, settings.largest_file));
    // A crash would otherwise leave a core file in the result.
    TRY(confine::lower_limit(RLIMIT_CORE, 0));
    // The user may have stood in a folder that git does not know.
    TRY(make_folders(spawn.directory));
    TRY(check(chdir(spawn.directory.c_str()), "enter", spawn.directory));
    if (settings.pretends_root) TRY(confine::pretend_to_be_root());
    if (confine::must_trace(settings)) {
        auto gate = TRY(make_socket_pair());
        TRY(send_descriptor(launch.report, gate.first));
        return std::move(gate.second);
    }
    // A build's steps have roots of their own, where the guest's paths mean nothing.
    const bool mends_renames = settings.mend_renames && !settings.mounts_for_builder;
    if (mends_renames || settings.judge_commands || !settings.shared_ports.empty()) {
        const auto listener = TRY(confine::report_calls({.renames = mends_renames,
                                                         .binds = !settings.shared_ports.empty(),
                                                         .connects = settings.watches_ports,
                                                         .execs = settings.judge_commands}));
        TRY(send_descriptor(launch.report, listener));
    }
    return Fd();
}

int execute(const Spawn& spawn) {
    auto environment = pointers_to(spawn.environment);
    environ = environment.data();
    const auto& name = spawn.command.front();
    execvp(name.c_str(), pointers_to(spawn.command).data());
    const int error = errno;
    const auto script =
        contains(name, '/') ? std::optional<Path>(name) : find_program(name, environment_variable("PATH"));
    if (error == ENOENT && script && access(script->c_str(), X_OK) == 0) {
        const auto start = read_some(open_file(*script, O_RDONLY).value_or(Fd()).get()).value_or("");
        say(fmt::format("{}: its interpreter{} is not in the sandbox. Show it with --copy", name,
                        start.starts_with("#!") ? fmt::format(" ({})", cut(start, '\n').first.substr(2)) : ""));
        return exit_status::not_found;
    }
    if (error == ENOENT) {
        say(name +
            ": command not found in the sandbox. Install it, or if it is installed outside your PATH, "
            "show it with --copy");
        return exit_status::not_found;
    }
    // A command rule has said why already.
    if (error != EPERM) say(fmt::format("{}: cannot be run: {}", name, std::strerror(error)));
    return exit_status::cannot_execute;
}

// Turns a forked child of the guest into the command. Returns only with the status to exit with.
int launch_command(Spawn spawn, const Configure& settings, Launch& launch) {
    auto prepared = spawn.command.empty() ? Result<Fd>(fail("there is no command to run"))
                                          : prepare_process(spawn, settings, launch);
    const auto role = role_in(spawn.command);
    if (prepared && role) {
        const auto program = program_for(*role, spawn.environment);
        spawn.command = program.value_or(Strings{});
        if (!program) prepared = Failure(program.error());
    }
    if (!prepared) {
        best_effort(write_all(launch.report.get(), prepared.error().message));
        return exit_status::berm_failed;
    }
    close_all_except(*prepared ? std::vector{prepared->get()} : std::vector<int>{});
    restore_descriptor_limit();
    // With no exec to come, this copy of the guest stays closed to the task's processes.
    if (role && spawn.command.empty()) {
        prepared->close();
        return play_role(*role, spawn.environment);
    }
    // The guest must read this exec too. None of its descriptors is left here.
    prctl(PR_SET_DUMPABLE, 1);
    if (const auto traced = *prepared ? Tracer::submit(*prepared) : Result<>{}; !traced) {
        say(traced.error().message);
        return exit_status::berm_failed;
    }
    prepared->close();
    if (spawn.session == SessionId::main && settings.has_docker) start_sandbox_helper(spawn.environment);
    if (spawn.session == SessionId::main && !start_services(settings, spawn.environment))
        return exit_status::berm_failed;
    return execute(spawn);
}

void set_window(const Fd& master, WindowSize size) {
    const winsize window{.ws_row = size.rows, .ws_col = size.columns};
    ioctl(master.get(), TIOCSWINSZ, &window);
}

// Returns the command's side of the terminal.
Result<Fd> set_up_terminal(const Fd& master, const Wiring& wiring) {
    int locked = 0;
    TRY(check(ioctl(master.get(), TIOCSPTLCK, &locked), "unlock a terminal"));
    Fd terminal(ioctl(master.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
    if (unsigned number = 0; !terminal) {  // as under gVisor
        TRY(check(ioctl(master.get(), TIOCGPTN, &number), "open a terminal"));
        terminal = TRY(open_file(fmt::format("/dev/pts/{}", number), O_RDWR));
    }
    termios modes{};
    TRY(check(tcgetattr(terminal.get(), &modes), "read a terminal's modes"));
    if (wiring.terminal_modes.size() == sizeof modes) std::memcpy(&modes, wiring.terminal_modes.data(), sizeof modes);
    if (wiring.output != Wire::terminal) modes.c_lflag &= ~ECHO;
    TRY(check(tcsetattr(terminal.get(), TCSANOW, &modes), "set a terminal's modes"));
    set_window(master, wiring.size);
    return terminal;
}

// Waits until the command is about to be executed, or has said why not.
Result<Fd> await_launch(const Fd& report) {
    Fd listener;
    std::string reason;
    while (true) {
        const auto known = reason.size();
        auto received = TRY(receive_descriptor(report, reason));
        if (received) {
            listener = std::move(received);
        } else if (reason.size() == known) {
            break;
        }
    }
    if (!reason.empty()) return fail("{}", reason);
    return listener;
}

}  // namespace

Result<std::unique_ptr<Session>> Session::start(const Spawn& spawn, const Configure& settings, Streams& streams,
                                                Tracer& tracer) {
    const auto& wiring = spawn.wiring;
    auto session = std::make_unique<Session>();
    // gVisor's terminals send no signals. gVisor is known by its lack of seccomp notification.
    session->terminal_sends_signals_ = !confine::must_trace(settings);
    Launch launch;
    std::map<Lane, Fd> ours;
    if (wiring.has_terminal()) {
        session->terminal_ = TRY(open_file("/dev/ptmx", O_RDWR));
        launch.terminal = TRY(set_up_terminal(session->terminal_, wiring));
        ours[Lane::terminal] = TRY(duplicate(session->terminal_.get()));
    }
    const std::array wires{wiring.input, wiring.output, wiring.errors};
    for (std::size_t number = 0; number < wires.size(); ++number) {
        const auto lane = static_cast<Lane>(number);
        auto& theirs = launch.standard.at(number);
        if (wires.at(number) == Wire::terminal) {
            theirs = TRY(duplicate(launch.terminal.get()));
            if (lane == Lane::input) ours[lane] = TRY(duplicate(session->terminal_.get()));
        } else if (wires.at(number) == Wire::nothing) {
            theirs = TRY(open_file("/dev/null", O_RDWR));
        } else if (wires.at(number) == Wire::with_output) {
            theirs = TRY(duplicate(launch.standard[STDOUT_FILENO].get()));
        } else {
            auto pipe = TRY(make_pipe());
            theirs = std::move(lane == Lane::input ? pipe.reader : pipe.writer);
            ours[lane] = std::move(lane == Lane::input ? pipe.writer : pipe.reader);
        }
    }
    for (const auto& [lane, fd] : ours) TRY(set_nonblocking(fd));

    auto reports = TRY(make_socket_pair());
    launch.report = std::move(reports.second);
    auto child = TRY(Child::fork([&] { return launch_command(spawn, settings, launch); }));
    launch = {};
    session->listener_ = TRY(await_launch(reports.first));
    session->pid_ = child.release();

    Streams::Filter keys;
    if (wiring.input == Wire::terminal && !session->terminal_sends_signals_)
        keys = [self = session.get(), &tracer](std::string_view typed) {
            return self->act_on_keys(std::string(typed), tracer);
        };
    for (auto& [lane, fd] : ours) {
        if (lane == Lane::input) {
            streams.receive_into(stream_of(spawn.session, lane), std::move(fd), keys);
        } else {
            streams.send_from(stream_of(spawn.session, lane), std::move(fd));
        }
    }
    return session;
}

void Session::signal(int number) const {
    const pid_t foreground = terminal_ ? tcgetpgrp(terminal_.get()) : 0;
    if (foreground > 0) kill(-foreground, number);
    // With a terminal, pid_ is the session's leader, which stopped when the command did.
    if (foreground <= 0 || number == SIGCONT) kill(-pid_, number);
    const bool hides_foreground = terminal_ && foreground <= 0;
    if (number != SIGTERM && number != SIGKILL && !hides_foreground) return;
    // `timeout` and its like make process groups of their own, and gVisor does not say which has the terminal.
    for (const auto& name : names_in("/proc")) {
        const auto process = static_cast<pid_t>(parse_unsigned(name).value_or(0));
        if (process > 1 && getsid(process) == pid_ && !contains(std::array{pid_, foreground}, getpgid(process)))
            kill(process, number);
    }
}

std::string Session::act_on_keys(std::string typed, Tracer& tracer) {
    termios modes{};
    if (tcgetattr(terminal_.get(), &modes) != 0) return typed;
    for (const auto& [place, number] : {std::pair{VINTR, SIGINT}, {VQUIT, SIGQUIT}}) {
        const auto key = static_cast<char>(modes.c_cc[place]);
        if ((modes.c_lflag & ISIG) != 0 && key != _POSIX_VDISABLE && std::erase(typed, key) != 0) signal(number);
    }
    if (const auto marks = end_marker_.mark(typed, modes); marks != 0) tracer.expect_end_marks(pid_, marks);
    return typed;
}

void Session::resize(WindowSize size) const {
    if (!terminal_) return;
    set_window(terminal_, size);
    if (!terminal_sends_signals_) signal(SIGWINCH);
}

}  // namespace berm::guest
