// `run` and `shell`.

#include <unistd.h>

#include "cli/commands/commands.hpp"
#include "cli/tasks/logging_in.hpp"
#include "cli/tasks/starting.hpp"
#include "cli/terminal/client.hpp"
#include "cli/terminal/terminal.hpp"
#include "task/store/project_file.hpp"

namespace berm::cli {
namespace {

enum class Starts : std::uint8_t { what_was_typed, shell };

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

}  // namespace

Command run_command() {
    auto options = starting_options();
    options.insert(options.begin(), prompt_option);
    return {.name = "run",
            .summary = "Run an agent or a command in a new sandbox; what it changes becomes a branch",
            .run = [](const Arguments& arguments) { return start(arguments, Starts::what_was_typed); },
            .tasks = TaskWords::agent,
            .command = CommandWords::optional,
            .options = options,
            .sandbox = SandboxUse::starts};
}

Command shell_command() {
    return {.name = "shell",
            .summary = "Open a shell in a new sandbox",
            .run = [](const Arguments& arguments) { return start(arguments, Starts::shell); },
            .options = starting_options(),
            .sandbox = SandboxUse::starts};
}

}  // namespace berm::cli
