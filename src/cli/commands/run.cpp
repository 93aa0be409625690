// `run` and `shell`.

#include "cli/client.hpp"
#include "cli/command.hpp"
#include "cli/terminal.hpp"

namespace berm::cli {
namespace {

Result<int> run(const Arguments& arguments) {
    const auto& options = arguments.options;
    NewTask task{.from = options.last("from"), .throwaway = options.has("rm")};
    if (const auto name = options.last("name")) task.name = TRY(TaskName::parse(*name));
    const auto attachment = options.has("detach") ? Attachment::detached : Attachment::attached;
    const auto command = arguments.command.empty() ? Strings{identity_in_box().shell.str()} : arguments.command;
    const auto project = TRY(Project::here());
    return follow_launched(
        TRY(launch_new(project, task, {arguments.sandbox, command, wiring_like_ours(attachment), attachment})),
        attachment);
}

Command starting_command(const char* name, const char* summary, CommandWords words) {
    return {.name = name,
            .summary = summary,
            .run = run,
            .command = words,
            .options = {{"name", Takes::value, "NAME", "Name the task and its branch, agent/NAME"},
                        {"from", Takes::value, "REF", "Start at this commit, not at the checkout as it is"},
                        {"rm", Takes::nothing, "", "Keep nothing"},
                        {"detach", Takes::nothing, "", "Run in the background, and print the task's name"}},
            .starts_sandbox = true};
}

}  // namespace

Command run_command() {
    return starting_command("run", "Run a command in a new sandbox; what it changes becomes a branch",
                            CommandWords::required);
}

Command shell_command() {
    return starting_command("shell", "Open a shell in a new sandbox", CommandWords::none);
}

}  // namespace berm::cli
