#include "cli/client.hpp"
#include "cli/selection.hpp"
#include "cli/terminal.hpp"

namespace berm::cli {
namespace {

Result<int> resume(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    auto task = TRY(task_to_change(project, arguments.task()));
    const auto attachment = arguments.options.is_on("detach") ? Attachment::detached : Attachment::attached;
    LaunchRequest request{arguments.sandbox, arguments.command, wiring_like_ours(attachment), attachment};
    if (auto prompt = TRY(prompt_of(arguments))) request.agent = {.prompt = std::move(prompt)};
    auto launched = TRY(launch_resumed(project, std::move(task), arguments.options.last("onto"), request));
    return follow_launched(std::move(launched), attachment);
}

}  // namespace

Command resume_command() {
    return {
        .name = "resume",
        .summary = "Go on from a task's branch in a new sandbox, with its options and its command or conversation",
        .run = resume,
        .tasks = TaskWords::one,
        .command = CommandWords::optional,
        .options = {prompt_option,
                    {"onto", Takes::value, "REF", "First move the work onto this commit; conflicts stay in the files"},
                    {"detach", Takes::nothing, "", "Run in the background"}},
        .sandbox = SandboxUse::starts};
}

}  // namespace berm::cli
