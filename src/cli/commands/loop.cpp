#include "cli/tasks/logging_in.hpp"
#include "cli/tasks/looping.hpp"
#include "cli/tasks/starting.hpp"
#include "task/result/removal.hpp"
#include "task/store/project_file.hpp"
#include "toml/toml_file.hpp"
#include "verdict/loop/driver.hpp"
#include "verdict/loop/steps.hpp"

namespace berm::cli {
namespace {

// It leaves room for the failure in the one argument that an agent gets.
constexpr std::size_t longest_step = 100 * 1024;

Result<Strings> steps_of(const Settings& settings, const std::optional<std::string>& prompt) {
    if (prompt && trim(*prompt).empty()) return fail("-p is empty. Say what to do, or leave it out");
    Strings steps{prompt.value_or(fmt::format("Make `{}` pass.", settings.verify.value_or("")))};
    if (const auto file = settings.written.last(setting::steps)) {
        const auto text = TRY(read_settings_file(*file));
        if (!text) return fail("--steps: {} does not exist. Give a file with one prompt a line", *file);
        steps = TRY(parse_steps(*text, *file));
        for (auto& step : steps) step += prompt ? "\n\n" + *prompt : "";
    }
    if (std::ranges::any_of(steps,
                            [](const std::string& step) { return step.size() > longest_step || contains(step, '\0'); }))
        return fail("a prompt is text of up to 100K. For more, put it in a file of the project, and name that");
    return steps;
}

Result<int> start_loop(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    const auto configuration =
        TRY(configure(project, project.repository, arguments.sandbox.followed_by(arguments.options)));
    const auto& settings = configuration.settings;
    if (!settings.verify)
        return fail("a loop needs a command that tells green from red. Give --verify \"npm test\", or `verify` in {}",
                    project_file_name);
    const NewTask wanted{settings.name, settings.from};
    const auto accepted = TRY(accepted_in_loop(arguments));

    LaunchRequest request{arguments.sandbox, arguments.command};
    request.agent = TRY(agent_of(arguments, project.host, settings, "loop", false));
    const auto steps = TRY(steps_of(settings, request.agent ? request.agent->prompt : TRY(prompt_of(arguments))));
    if (request.agent) request.agent->prompt = steps.front();
    TRY(scan_if_untrusted(project, settings));
    const auto begin = [&] { return begin_task(project, wanted, configuration, request); };
    auto task = TRY(launch_with_login(project.host, request.agent.value_or(AgentRun{}).name, begin));
    task.record.loop = {steps, request.agent ? Strings{} : request.command, task.record.start};
    task.record.loop->accepted = accepted;
    TRY(task.save());
    if (auto checked = check_start(project, task); !checked) {
        best_effort(remove_task(project, task));
        return Failure(checked.error());
    }
    return run_loop(project, task, settings.detach ? Attachment::detached : Attachment::attached);
}

}  // namespace

Command loop_command() {
    return {.name = "loop",
            .summary = "Work and verify in rounds, until the verify command passes or a cap is reached",
            .run = start_loop,
            .tasks = TaskWords::agent,
            .command = CommandWords::optional,
            .options = {prompt_option, setting::steps, accept_in_loop_option, setting::name, setting::from,
                        setting::detach},
            .sandbox = SandboxUse::judges};
}

}  // namespace berm::cli
