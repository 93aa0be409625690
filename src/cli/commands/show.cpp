#include "base/console.hpp"
#include "cli/tasks/selection.hpp"
#include "task/result/outcome.hpp"
#include "task/result/summary.hpp"

namespace berm::cli {
namespace {

Result<std::vector<FileStat>> changed_files(const Project& project, Task& task) {
    const auto work = TRY(work_of(project, task));
    return stat_work(project.checkout_of(task.record), work, project.store.scratch());
}

Result<int> show(const Arguments& arguments) {
    const auto here = TRY(Project::here());
    auto task = TRY(task_to_look_at(here, arguments.task()));
    const auto project = TRY(here.with_temporary_objects());
    const auto state = task.state();
    const auto files = changed_files(project, task);
    if (!files) say(files.error().message);
    TaskView view{task.record, state, TRY(find_ref(project.repository.git, task.name().branch_ref()))};
    TRY(add_verdicts(project, {&view, 1}));
    if (arguments.options.has(json_option)) {
        print(task_as_json(view, files.value_or(std::vector<FileStat>{})));
        return 0;
    }
    const auto& record = view.record;
    std::string text;
    const auto line = [&](std::string_view label, std::string_view value) {
        text += fmt::format("{:13} {}\n", label, inert(value));
    };
    line("name", record.name.str());
    line("state", state == TaskState::finished ? "finished: " + describe_ending(record) : std::string(name_of(state)));
    line("command", shell_words(record.command));
    line("created", rfc3339(record.created));
    line("start", record.start.brief());
    line("branch", view.tip ? record.name.branch() + (view.is_merged() ? " (merged)" : "") : "none");
    if (files) line("changes", summarize(*files));
    if (const auto& loop = record.loop)
        line("loop", fmt::format("{} of {} green, after {}", loop->steps_done, count_of(loop->steps.size(), "step"),
                                 count_of(loop->rounds, "round")));
    line("verdict", name_of(view.verdict));
    line("isolation", record.isolation);
    line("network", describe_network(record));
    if (!record.network_paths.empty()) line("network path", "the MCP server " + join(record.network_paths, ", "));
    for (const auto& [name, value] : record.features) line(name, value);
    for (const auto& notice : record.notices) line("notice", notice);
    print(text);
    return 0;
}

}  // namespace

Command show_command() {
    return {.name = "show",
            .summary = "Describe a task, and what its sandbox enforced",
            .run = show,
            .tasks = TaskWords::one,
            .options = {json_option}};
}

}  // namespace berm::cli
