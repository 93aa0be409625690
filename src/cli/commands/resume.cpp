#include "cli/client.hpp"
#include "cli/looping.hpp"
#include "cli/selection.hpp"
#include "cli/terminal.hpp"
#include "task/loop/driver.hpp"
#include "task/outcome.hpp"
#include "task/planning.hpp"
#include "task/refresh.hpp"
#include "task/task_files.hpp"

namespace berm::cli {
namespace {

// A prompt adds to the step that failed, or after the last, is one more.
Result<int> resume_loop(const Project& project, Task& task, const Arguments& arguments,
                        const std::optional<std::string>& prompt, Attachment attachment) {
    TRY(hold_settled(project, task));
    auto& record = task.record;
    record.options = record.options.followed_by(arguments.sandbox);
    TRY(check_options(project, record));
    append(record.loop.value().accepted, TRY(accepted_in_loop(arguments)));
    const auto onto = arguments.options.last("onto");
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
    return run_loop(project, task, attachment);
}

Result<int> resume(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    auto task = TRY(task_to_change(project, arguments.task()));
    const auto attachment = arguments.options.is_on("detach") ? Attachment::detached : Attachment::attached;
    LaunchRequest request{arguments.sandbox, arguments.command, wiring_like_ours(attachment), attachment};
    const auto prompt = TRY(prompt_of(arguments));
    if (arguments.options.has("fresh")) {
        TRY(hold_settled(project, task));
        TRY(drop_task_files(task));
        TRY(task.save());
    }
    if (const auto& loop = task.record.loop; loop && arguments.command.empty()) {
        if (!loop->is_finished() || prompt || arguments.options.has("onto"))
            return resume_loop(project, task, arguments, prompt, attachment);
        if (!loop->command.empty())
            return fail("the loop {} is green. Give -p for one more step, or a command after --", task.name());
    }
    if (arguments.options.has("accept")) return fail("--accept is for the rounds of a loop. Give it to `berm merge`");
    if (prompt) request.agent = {.prompt = prompt};
    auto launched = TRY(launch_resumed(project, task, arguments.options.last("onto"), request));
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
                    {"fresh", Takes::nothing, "", "Throw away the ignored files and the home that the task kept"},
                    {"detach", Takes::nothing, "", "Run in the background"},
                    accept_in_loop_option},
        .sandbox = SandboxUse::starts};
}

}  // namespace berm::cli
