#include "base/console.hpp"
#include "cli/tasks/running_task.hpp"
#include "cli/tasks/selection.hpp"
#include "task/result/outcome.hpp"

namespace berm::cli {

namespace {

Result<int> stop(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    auto task = TRY(task_to_change(project, arguments.task()));
    const auto summary = TRY(stop_task(task));
    for (const auto& line : summary) say(line);
    if (summary.empty()) {
        TRY(hold_settled(project, task));
        say(fmt::format("{} is not running", task.name()));
    }
    return 0;
}

}  // namespace

Command stop_command() {
    return {
        .name = "stop", .summary = "End a running task, and bring its work back", .run = stop, .tasks = TaskWords::one};
}

}  // namespace berm::cli
