// `run` and `shell`.

#include <unistd.h>

#include "cli/client.hpp"
#include "cli/command.hpp"
#include "cli/logging_in.hpp"
#include "cli/terminal.hpp"
#include "task/project_file.hpp"

namespace berm::cli {
namespace {

Result<std::optional<AgentRun>> agent_of(const Arguments& arguments, const Host& host, const Options& options) {
    const auto& words = arguments.tasks;
    const bool has_prompt = arguments.options.has("prompt");
    if (words.empty() && !arguments.command.empty() && !has_prompt) return std::nullopt;
    const auto name = words.empty() ? options.last("agent") : words.front();
    if (!name) {
        return fail("{}. Name an agent, as in `berm run claude`, or give a command, as in `berm run -- make test`",
                    has_prompt ? "-p is for an agent" : "there is no command to run");
    }
    if (const auto agent = agents::find_agent(host, *name); !agent) {
        if (words.empty() || has_prompt || agent.error().code != answer_is_no) return Failure(agent.error());
        return fail("the command to run goes after `--`, as in: berm run -- {}. Without that, {}", shell_words(words),
                    agent.error().message);
    }
    if (words.size() > 1) {
        return fail(
            "'{0}' was not expected. A prompt follows -p, and the agent's own arguments follow --, as in: berm run {1} "
            "{2} {3}",
            words[1], *name, words[1].starts_with('-') ? "--" : "-p", shell_words({words.begin() + 1, words.end()}));
    }
    AgentRun agent{*name, TRY(prompt_of(arguments)), arguments.command};
    return std::optional(std::move(agent));
}

enum class Starts : std::uint8_t { what_was_typed, shell };

Result<int> start(const Arguments& arguments, Starts what) {
    const auto project = TRY(Project::here());
    const auto configuration =
        TRY(configure(project, project.repository, arguments.sandbox.followed_by(arguments.options)));
    const auto& options = configuration.options;
    NewTask task{.from = options.last("from"), .throwaway = options.is_on("rm")};
    if (const auto name = options.last("name")) task.name = TRY(TaskName::parse(*name));
    const auto attachment = options.is_on("detach") ? Attachment::detached : Attachment::attached;
    LaunchRequest request{arguments.sandbox, arguments.command, wiring_like_ours(attachment), attachment};
    if (what == Starts::shell) {
        request.command = {identity_in_box().shell.str()};
    } else {
        request.agent = TRY(agent_of(arguments, project.host, options));
    }
    if (!request.agent && arguments.sandbox.has("mcp"))
        return fail("--mcp is for an agent, as in `berm run claude --mcp NAME`");
    const auto launch = [&] { return launch_new(project, task, configuration, request); };
    return follow_launched(TRY(launch_with_login(project.host, request.agent.value_or(AgentRun{}).name, launch)),
                           attachment);
}

std::vector<OptionSpec> starting_options() {
    return {{"name", Takes::value, "NAME", "Name the task and its branch, agent/NAME"},
            {"from", Takes::value, "REF", "Start at this commit, not at the checkout as it is"},
            {"rm", Takes::nothing, "", "Keep nothing"},
            {"detach", Takes::nothing, "", "Run in the background, and print the task's name"}};
}

}  // namespace

Result<std::optional<std::string>> prompt_of(const Arguments& arguments) {
    auto text = arguments.options.last("prompt");
    if (text != "-") return text;
    std::string read;
    // Past this it is refused anyway.
    for (std::string piece; read.size() < mebibytes(1).count && !(piece = TRY(read_some(STDIN_FILENO))).empty();)
        read += piece;
    return std::optional(read);
}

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
