#include "cli/client.hpp"
#include "cli/selection.hpp"
#include "cli/terminal.hpp"

namespace berm::cli {
namespace {

Result<int> resume(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    auto task = TRY(task_to_change(project, arguments.task()));
    const auto attachment = arguments.options.has("detach") ? Attachment::detached : Attachment::attached;
    const LaunchRequest request{arguments.sandbox, arguments.command, wiring_like_ours(attachment), attachment};
    auto launched = TRY(launch_resumed(project, std::move(task), arguments.options.last("onto"), request));
    return follow_launched(std::move(launched), attachment);
}

}  // namespace

Command resume_command() {
    return {
        .name = "resume",
        .summary = "Go on from a task's branch in a new sandbox, with its options and, by default, its command",
        .run = resume,
        .tasks = TaskWords::one,
        .command = CommandWords::optional,
        .options = {{"onto", Takes::value, "REF", "First move the work onto this commit; conflicts stay in the files"},
                    {"detach", Takes::nothing, "", "Run in the background"}},
        .starts_sandbox = true};
}

}  // namespace berm::cli
