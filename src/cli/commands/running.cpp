// `attach`, `exec`, `stop`, `allow`, `revoke` and `publish`: requests to a running task's supervisor.

#include <unistd.h>

#include "base/console.hpp"
#include "cli/tasks/live_status.hpp"
#include "cli/tasks/running_task.hpp"
#include "cli/tasks/selection.hpp"
#include "cli/terminal/client.hpp"
#include "cli/terminal/terminal.hpp"
#include "remote/laptop_link.hpp"
#include "remote/port_sockets.hpp"
#include "task/result/outcome.hpp"
#include "task/store/attempts.hpp"

namespace berm::cli {
namespace {

using protocol::ChangeNetwork;

Result<int> attach(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    const auto task = TRY(task_to_look_at(project, arguments.task()));
    auto supervisor = TRY(reach_supervisor(task));
    if (!supervisor) return not_running(task);
    remote::show_ports_of(task.folder.path());
    // A loop has one sandbox after another. The command's own status is in the summary, and in `berm show`.
    while (supervisor) {
        supervisor->send(protocol::Attach{});
        const auto followed = follow(*supervisor, task.name(), Role::watcher);
        if (!followed && !(task.record.loop && followed.error().code == EPIPE)) return Failure(followed.error());
        if (!task.record.loop || (followed && followed->ended_by_user)) return 0;
        supervisor = TRY(reach_supervisor(task));
    }
    say(fmt::format("the loop has ended. `berm show {}` has its verdict", task.name()));
    return 0;
}

Result<int> exec(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    const auto task = TRY(task_to_change(project, arguments.task()));
    const auto supervisor = TRY(reach_supervisor(task));
    if (!supervisor) return not_running(task);
    supervisor->send(protocol::Spawn{
        .command = arguments.command, .directory = project.directory.str(), .wiring = wiring_like_ours()});
    return TRY(follow(*supervisor, task.name(), Role::visitor)).status;
}

Result<int> stop(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    auto task = TRY(task_to_change(project, arguments.task()));
    if (is_queued(project.store, task.record) && !task.folder.is_running()) {
        return refuse("{} is waiting for its turn. Stop it once it runs, or end all attempts with `berm stop {}`",
                      task.name(), TRY(main_task_folder(task.folder.path())).name());
    }
    auto summary = TRY(stop_task(task));
    // An attempt may have been resumed by itself, or have outlived a main task that was killed.
    for (const auto& attempt : TRY(attempts_of(task))) append(summary, TRY(stop_task(attempt.task)));
    for (const auto& line : summary) say(line);
    if (summary.empty()) {
        TRY(hold_settled(project, task));
        say(fmt::format("{} is not running", task.name()));
    }
    return 0;
}

Result<int> ask_supervisor(const Arguments& arguments, ChangeNetwork request) {
    const auto project = TRY(Project::here());
    const auto task = TRY(task_to_change(project, arguments.task()));
    const auto supervisor = TRY(reach_supervisor(task));
    if (!supervisor) return not_running(task);
    request.word = arguments.operand;
    // As a URL, which the supervisor of an earlier release refuses. It would open a bare host to everything.
    if (request.action == ChangeNetwork::Action::git && !mentions(request.word, "://"))
        request.word.insert(0, "ssh://");
    supervisor->send(request);
    const auto answer = TRY(supervisor->expect<protocol::Finished>(protocol::for_ever));
    for (const auto& line : answer.summary) say(line);
    return answer.status;
}

// A laptop has no daemon to listen, so there the command stays, as `ssh -L` does.
Result<int> publish(const Arguments& arguments) {
    if (remote::laptop() == nullptr) return ask_supervisor(arguments, {.action = ChangeNetwork::Action::publish});
    const auto port = TRY(PublishedPort::parse(arguments.operand));
    const auto task = TRY(task_to_change(TRY(Project::here()), arguments.task()));
    const auto& folder = task.folder.path();
    if (!TRY(reach_supervisor(task))) return not_running(task);
    TRY(publish_to_laptop(folder, port));
    say(fmt::format(
        "port {} of {} is at 127.0.0.1:{} for as long as this command runs. Ctrl-C ends it, and the task goes on",
        static_cast<unsigned>(port.inner), task.name(), static_cast<unsigned>(port.outer)));
    for (; task.folder.is_running(); usleep(250'000)) {
        // Each round of a loop has a new sandbox.
        if (std::ranges::count(remote::ports_in(folder), port.outer, &PublishedPort::outer) == 0)
            best_effort(publish_to_laptop(folder, port));
    }
    say(fmt::format("{} has ended", task.name()));
    return 0;
}

Result<int> allow(const Arguments& arguments) {
    const auto& options = arguments.options;
    if (options.has(read_option) && options.has(private_option))
        return fail("give one of --read and --private. For both, allow with --read first");
    ChangeNetwork request{.permit = options.has(read_option) ? Permit::download : Permit::everything};
    if (options.has(private_option)) request.permit = Permit::private_addresses;
    if (options.has(git_option) || options.has(git_push_option)) {
        if (options.has(read_option) || options.has(private_option))
            return fail("--git and --git-push need no --read or --private");
        request = {ChangeNetwork::Action::git, options.has(git_push_option) ? Permit::everything : Permit::download};
    }
    if (const auto text = options.last(for_option)) {
        const auto duration = parse_duration(*text);
        if (!duration) return fail("--for: {}", duration.error().message);
        request.milliseconds = duration->count();
    }
    return ask_supervisor(arguments, request);
}

}  // namespace

Handlers running_handlers() {
    return {
        {"attach", attach},
        {"exec", exec},
        {"stop", stop},
        {"allow", allow},
        {"revoke", [](const Arguments& arguments) { return ask_supervisor(arguments, {.permit = Permit::revoked}); }},
        {"publish", publish}};
}

}  // namespace berm::cli
