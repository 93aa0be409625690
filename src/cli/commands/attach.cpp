#include "base/console.hpp"
#include "cli/tasks/running_task.hpp"
#include "cli/tasks/selection.hpp"
#include "cli/terminal/client.hpp"

namespace berm::cli {
namespace {

Result<int> attach(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    const auto task = TRY(task_to_look_at(project, arguments.task()));
    auto supervisor = TRY(reach_supervisor(task));
    if (!supervisor) return not_running(task);
    // A loop has one sandbox after another. The command's own status is in the summary, and in `berm show`.
    while (supervisor) {
        supervisor->send(protocol::Attach{});
        const auto followed = follow(*supervisor, task.name(), Role::watcher);
        if (!followed && !(task.record.loop && followed.error().code == EPIPE)) return Failure(followed.error());
        if (!task.record.loop || (followed && followed->ended_by_user)) return 0;
        supervisor = TRY(reach_supervisor(task));
    }
    say(fmt::format("the loop has ended. `berm show {}` has its verdict", task.name()));
    return 0;
}

}  // namespace

Command attach_command() {
    return {.name = "attach",
            .summary = "Join a running task's terminal; Ctrl-] then d detaches",
            .run = attach,
            .tasks = TaskWords::one};
}

}  // namespace berm::cli
