#include "cli/tasks/looping.hpp"
#include "cli/tasks/selection.hpp"
#include "cli/terminal/client.hpp"
#include "cli/terminal/terminal.hpp"
#include "task/result/outcome.hpp"
#include "task/result/refresh.hpp"
#include "task/result/task_files.hpp"
#include "verdict/loop/driver.hpp"

namespace berm::cli {
namespace {

constexpr OptionSpec onto_option{"onto", Takes::value, "REF",
                                 "First move the work onto this commit; conflicts stay in the files"};
constexpr OptionSpec fresh_option{"fresh", Takes::nothing, "",
                                  "Throw away the ignored files and the home that the task kept"};

// A prompt adds to the step that failed, or after the last, is one more.
Result<int> resume_loop(const Project& project, Task& task, const Arguments& arguments,
                        const std::optional<std::string>& prompt, Attachment attachment) {
    TRY(hold_settled(project, task));
    auto& record = task.record;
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
    return run_loop(project, task, attachment);
}

Result<int> resume(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    auto task = TRY(task_to_change(project, arguments.task()));
    const auto attachment = Settings(arguments.options).detach ? Attachment::detached : Attachment::attached;
    LaunchRequest request{arguments.sandbox, arguments.command, wiring_like_ours(attachment), attachment};
    const auto prompt = TRY(prompt_of(arguments));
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

Command resume_command() {
    return {.name = "resume",
            .summary = "Go on from a task's branch in a new sandbox, with its options and its command or conversation",
            .run = resume,
            .tasks = TaskWords::one,
            .command = CommandWords::optional,
            .options = {prompt_option, onto_option, fresh_option, setting::detach, accept_in_loop_option},
            .sandbox = SandboxUse::starts};
}

}  // namespace berm::cli
