// `run`, `shell`, `loop` and `resume`: the commands that start a sandbox for a task.

#include <fcntl.h>
#include <unistd.h>

#include "base/console.hpp"
#include "boundary/kernel/systemd_scope.hpp"
#include "cli/attempts/lineup.hpp"
#include "cli/attempts/runner.hpp"
#include "cli/tasks/selection.hpp"
#include "cli/terminal/client.hpp"
#include "cli/terminal/terminal.hpp"
#include "remote/laptop_link.hpp"
#include "remote/port_sockets.hpp"
#include "review/reviewer.hpp"
#include "task/result/outcome.hpp"
#include "task/result/refresh.hpp"
#include "task/result/removal.hpp"
#include "task/result/task_files.hpp"
#include "task/store/attempts.hpp"
#include "task/store/project_file.hpp"
#include "verdict/loop/driver.hpp"
#include "verdict/loop/restart.hpp"
#include "verdict/loop/steps.hpp"

namespace berm::cli {
namespace {

Result<Collected> show_round(Launched launched) {
    protocol::SupervisorLink supervisor(std::move(launched.supervisor));
    const auto followed = TRY(follow(supervisor, launched.name, Role::driver));
    await_supervisor(launched.process);
    return Collected{followed.status, followed.ended_by_user};
}

using Drive = decltype(&drive_loop);

Result<> loop_in_background(const Project& project, Task& task, Drive drive) {
    using protocol::Wire;
    const auto null = TRY(open_file("/dev/null", O_RDWR));
    TRY(task.folder.mark_running());
    auto driver = TRY(Child::fork([&] {
        setsid();
        for (int number = 0; number < 3; ++number) dup2(null.get(), number);
        close_inherited();
        const auto green =
            drive(project, task,
                  {{Wire::nothing, Wire::pipe, Wire::with_output}, Attachment::detached, [](Launched launched) {
                       return collect(std::move(launched));
                   }});
        if (!green) task.folder.log(EventKind::task, green.error().message);
        return 0;
    }));
    driver.release();
    announce_detached(task.name());
    return {};
}

Result<Strings> accepted_in_loop(const Arguments& arguments) {
    auto kinds = TRY(accepted_kinds(arguments));
    for (const auto& kind : kinds) {
        if (kind != name_of(Fault::changed_test) && kind != name_of(Fault::already_failing))
            return fail("--accept: a loop takes changed-test and already-failing. Give {} to `berm merge`", kind);
    }
    return kinds;
}

// Drives a held task's loop here, or in the background. Returns the status to exit with.
Result<int> run_loop(const Project& project, Task& task, Attachment attachment, Drive drive = drive_loop) {
    confine::await_scope();  // every round and attempt shares it
    remote::show_ports_of(task.folder.path());
    for (const auto& attempt : TRY(attempts_of(task))) remote::show_ports_of(attempt.task.folder.path());
    if (attachment == Attachment::attached)
        return TRY(drive(project, task, {wiring_like_ours(), attachment, show_round})) ? 0 : 1;
    TRY(loop_in_background(project, task, drive));
    return 0;
}

// The text of -p, which "-" takes from standard input.
Result<std::optional<std::string>> prompt_of(const Arguments& arguments) {
    auto text = arguments.options.last(prompt_option);
    if (text != "-") return text;
    std::string read;
    // A longer prompt is refused anyway.
    for (std::string piece; read.size() < mebibytes(1).count && !(piece = TRY(remote::read_input())).empty();)
        read += piece;
    return std::optional(read);
}

// Gives no agent where a plain command is to run. `verb` is berm's own command, for the errors.
Result<std::optional<AgentRun>> agent_of(const Arguments& arguments, const Host& host, const Settings& settings,
                                         std::string_view verb, bool prompt_needs_agent) {
    const auto& words = arguments.tasks;
    const bool has_prompt = prompt_needs_agent && arguments.options.has(prompt_option);
    if (words.empty() && !arguments.command.empty() && !has_prompt) return std::nullopt;
    const auto name = words.empty() ? settings.agent : words.front();
    if (!name) {
        return fail("{0}. Name an agent, as in `berm {1} claude`, or give a command, as in `berm {1} -- make test`",
                    has_prompt ? "-p is for an agent" : "there is no command to run", verb);
    }
    if (const auto agent = agents::find_agent(host, *name); !agent) {
        if (words.empty() || has_prompt || agent.error().code != answer_is_no) return Failure(agent.error());
        return fail("the command to run goes after `--`, as in: berm {} -- {}. Without that, {}", verb,
                    shell_words(words), agent.error().message);
    }
    if (words.size() > 1) {
        return fail(
            "'{0}' was not expected. A prompt follows -p, and the agent's own arguments follow --, as in: berm {4} {1} "
            "{2} {3}",
            words[1], *name, words[1].starts_with('-') ? "--" : "-p", shell_words({words.begin() + 1, words.end()}),
            verb);
    }
    AgentRun agent{*name, TRY(prompt_of(arguments)), arguments.command};
    return std::optional(std::move(agent));
}

// Tells the user what an untrusted project would run.
Result<> scan_if_untrusted(const Project& project, const Settings& settings) {
    constexpr std::size_t most_shown = 15;
    if (!settings.untrusted) return {};
    TRY(project.tiers.ready(settings, project.host.data));
    auto scan = TRY(review::scan_folder(project.repository.top));
    const auto summary = review::summarize(scan);
    const bool is_cut = scan.findings.size() > most_shown;
    if (is_cut) scan.findings.resize(most_shown);
    const auto text = review::findings_as_text(scan.findings, false);
    for (const auto line : split(text, '\n')) say(line);
    if (is_cut) say(fmt::format("`berm scan {}` lists the rest", shell_words({project.repository.top.str()})));
    if (settings.from) say("that is a scan of the checkout, and not of the commit that --from names");
    say(summary);
    say(review::what_a_scan_misses);
    return {};
}

enum class Starts : std::uint8_t { what_was_typed, shell };

// Launches a task. If its agent lacks a login, offers one on the terminal and launches again.
template <class Launch>
auto launch_with_login(const Host& host, const std::string& agent, const Launch& launch) -> decltype(launch()) {
    auto launched = launch();
    if (launched || launched.error().code != agents::needs_login) return launched;
    const auto preset = TRY(agents::find_agent(host, agent));
    // A laptop listens for the browser's return only when the user has typed the login.
    if (const auto* laptop = remote::laptop(); laptop != nullptr && preset.login && !preset.login->publish.empty())
        return fail("{}. From this machine, that is `berm --on {} login {}`", launched.error().message, laptop->rig,
                    agent);
    if (!confirm(fmt::format("{} has no key or login yet. Log in now?", preset.title))) return launched;
    TRY(log_in(host, preset, {}));
    return launch();
}

Result<int> start(const Arguments& arguments, Starts what) {
    auto project = TRY(Project::here());
    const auto configuration =
        TRY(configure(project, project.repository, arguments.sandbox.followed_by(arguments.options)));
    const auto& settings = configuration.settings;
    const NewTask task{settings.name, settings.from, settings.rm};
    if (task.throwaway) project = TRY(project.with_temporary_objects());
    const auto attachment = settings.detach ? Attachment::detached : Attachment::attached;
    LaunchRequest request{arguments.sandbox, arguments.command, wiring_like_ours(attachment), attachment};
    if (what == Starts::shell) {
        request.command = {identity_in_box().shell.str()};
    } else {
        request.agent = TRY(agent_of(arguments, project.host, settings, "run", true));
    }
    if (!request.agent && arguments.sandbox.has(setting::mcp))
        return fail("--mcp is for an agent, as in `berm run claude --mcp NAME`");
    TRY(scan_if_untrusted(project, settings));
    const auto launch = [&] { return launch_new(project, task, configuration, request); };
    return follow_launched(TRY(launch_with_login(project.host, request.agent.value_or(AgentRun{}).name, launch)),
                           attachment);
}

Result<int> start_loop(const Arguments& typed) {
    const auto project = TRY(Project::here());
    const auto lineup = TRY(line_up(project, typed));
    const auto& arguments = lineup.front();
    const auto configuration =
        TRY(configure(project, project.repository, arguments.sandbox.followed_by(arguments.options)));
    const auto& settings = configuration.settings;
    if (!settings.verify)
        return fail("a loop needs a command that tells green from red. Give --verify \"npm test\", or `verify` in {}",
                    project_file_name);
    if (!settings.with.empty())
        return fail("a loop works on one repository. Leave --with out, or use `berm run` and `berm verify`");
    const NewTask wanted{settings.name, settings.from};
    const auto accepted = TRY(accepted_in_loop(arguments));

    LaunchRequest request{arguments.sandbox, arguments.command};
    request.agent = TRY(agent_of(arguments, project.host, settings, "loop", false));
    auto loop = TRY(plan_loop(settings, request.agent ? request.agent->prompt : TRY(prompt_of(arguments))));
    if (request.agent) request.agent->prompt = loop.steps.front();
    TRY(scan_if_untrusted(project, settings));
    const auto begin = [&] { return begin_task(project, wanted, configuration, request); };
    auto task = TRY(launch_with_login(project.host, request.agent.value_or(AgentRun{}).name, begin));
    loop.command = request.agent ? Strings{} : request.command;
    loop.green = task.record.start;
    loop.accepted = accepted;
    task.record.loop = loop;
    TRY(task.save());
    auto checked = settings.restart ? enable_restart(project, task) : Result<>{};
    if (checked) checked = check_start(project, task);
    if (!checked) {
        disable_restart(project, task);
        best_effort(remove_task(project, task));
        return Failure(checked.error());
    }
    if (lineup.size() > 1) TRY(make_attempts(project, task, lineup, loop.steps.front()));
    return run_loop(project, task, settings.detach ? Attachment::detached : Attachment::attached,
                    lineup.size() > 1 ? drive_attempts : drive_loop);
}

Result<> enable_restart_if_asked(const Project& project, const Task& task, const Arguments& arguments) {
    return Settings(task.record.configured.followed_by(arguments.options)).restart ? enable_restart(project, task)
                                                                                   : Result<>{};
}

// A prompt is added to the step that failed. In a finished loop, the prompt is one more step.
Result<int> resume_loop(const Project& project, Task& task, const Arguments& arguments,
                        const std::optional<std::string>& prompt, Attachment attachment) {
    TRY(hold_settled(project, task));
    auto& record = task.record;
    if (arguments.sandbox.has(setting::with)) return fail("a loop works on one repository. Leave --with out");
    record.options = record.options.followed_by(arguments.sandbox);
    TRY(check_settings(project, task, record.options));
    append(record.loop.value().accepted, TRY(accepted_in_loop(arguments)));
    const auto onto = arguments.options.last(onto_option);
    TRY(refresh_branch(project, task,
                       onto ? std::optional(TRY(commit_named(project.repository, "--onto", *onto))) : std::nullopt));
    auto& loop = record.loop.value();
    if (loop.is_finished()) {
        loop.steps.push_back(prompt.value_or(step_after_moving));
    } else if (prompt) {
        loop.steps[loop.steps_done] += "\n\n" + *prompt;
    }
    record.notices.clear();
    TRY(task.save());
    TRY(enable_restart_if_asked(project, task, arguments));
    return run_loop(project, task, attachment);
}

Result<int> resume(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    auto task = TRY(task_to_change(project, arguments.task()));
    const auto attachment = Settings(arguments.options).detach ? Attachment::detached : Attachment::attached;
    LaunchRequest request{arguments.sandbox, arguments.command, wiring_like_ours(attachment), attachment};
    const auto prompt = TRY(prompt_of(arguments));
    const Resumption wanted{arguments.sandbox, prompt, task.record.loop ? TRY(accepted_in_loop(arguments)) : Strings{},
                            arguments.options.has(fresh_option),
                            !arguments.command.empty() || arguments.options.has(onto_option)};
    if (TRY(resume_attempts(project, task, wanted))) {
        TRY(enable_restart_if_asked(project, task, arguments));
        return run_loop(project, task, attachment, drive_attempts);
    }
    if (arguments.options.has(fresh_option)) {
        TRY(hold_settled(project, task));
        TRY(drop_task_files(task));
        TRY(task.save());
    }
    if (const auto& loop = task.record.loop; loop && arguments.command.empty()) {
        if (!loop->is_finished() || prompt || arguments.options.has(onto_option))
            return resume_loop(project, task, arguments, prompt, attachment);
        if (!loop->command.empty())
            return fail("the loop {} is green. Give -p for one more step, or a command after --", task.name());
    }
    if (arguments.options.has(accept_in_loop_option))
        return fail("--accept is for the rounds of a loop. Give it to `berm merge`");
    if (prompt) request.agent = {.prompt = prompt};
    auto launched = TRY(launch_resumed(project, task, arguments.options.last(onto_option), request));
    return follow_launched(std::move(launched), attachment);
}

}  // namespace

Handlers run_handlers() {
    return {{"run", [](const Arguments& arguments) { return start(arguments, Starts::what_was_typed); }},
            {"shell", [](const Arguments& arguments) { return start(arguments, Starts::shell); }},
            {"loop", start_loop},
            {"resume", resume}};
}

}  // namespace berm::cli
