#include "cli/tasks/running_task.hpp"
#include "cli/tasks/selection.hpp"
#include "cli/terminal/client.hpp"
#include "cli/terminal/terminal.hpp"

namespace berm::cli {
namespace {

Result<int> exec(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    const auto task = TRY(task_to_change(project, arguments.task()));
    const auto supervisor = TRY(reach_supervisor(task));
    if (!supervisor) return not_running(task);
    supervisor->send(protocol::Spawn{
        .command = arguments.command, .directory = project.directory.str(), .wiring = wiring_like_ours()});
    return TRY(follow(*supervisor, task.name(), Role::visitor)).status;
}

}  // namespace

Command exec_command() {
    return {.name = "exec",
            .summary = "Run another command in a running task's sandbox",
            .run = exec,
            .tasks = TaskWords::one,
            .command = CommandWords::required};
}

}  // namespace berm::cli
