#include "helpers/guest/launch.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "base/console.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "boundary/kernel/seccomp.hpp"
#include "boundary/plan.hpp"
#include "boundary/sandbox/guest_confinement.hpp"
#include "helpers/guest/services.hpp"
#include "helpers/guest/tracer.hpp"

namespace berm::guest {
namespace {

using namespace protocol;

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
        kill(-command, SIGCONT);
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
Result<Fd> prepare(const Spawn& spawn, const Configure& settings, const Launch& launch) {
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
    if (settings.mend_renames || settings.judge_commands || !settings.shared_ports.empty()) {
        const auto listener = TRY(confine::report_calls({.renames = settings.mend_renames,
                                                         .binds = !settings.shared_ports.empty(),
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
        say(
            fmt::format("{}: command not found in the sandbox. Install it, or if it is installed outside your PATH, "
                        "show it with --copy",
                        name));
        return exit_status::not_found;
    }
    // A command rule has said why already.
    if (error != EPERM) say(fmt::format("{}: cannot be run: {}", name, std::strerror(error)));
    return exit_status::cannot_execute;
}

}  // namespace

int launch_command(const Spawn& spawn, const Configure& settings, Launch& launch) {
    auto prepared =
        spawn.command.empty() ? Result<Fd>(fail("there is no command to run")) : prepare(spawn, settings, launch);
    if (!prepared) {
        best_effort(write_all(launch.report.get(), prepared.error().message));
        return exit_status::berm_failed;
    }
    close_all_except(*prepared ? std::vector{prepared->get()} : std::vector<int>{});
    restore_descriptor_limit();
    // The guest must read this exec too. None of its descriptors is left here.
    prctl(PR_SET_DUMPABLE, 1);
    if (const auto traced = *prepared ? Tracer::submit(*prepared) : Result<>{}; !traced) {
        say(traced.error().message);
        return exit_status::berm_failed;
    }
    prepared->close();
    if (spawn.session == SessionId::main && !settings.services.empty() && !start_services(settings, spawn.environment))
        return exit_status::berm_failed;
    return execute(spawn);
}

}  // namespace berm::guest
