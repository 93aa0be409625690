#include "cli/client.hpp"
#include "cli/selection.hpp"

namespace berm::cli {
namespace {

Result<int> attach(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    const auto task = TRY(task_to_look_at(project, arguments.task()));
    const auto supervisor = TRY(reach_supervisor(task));
    if (!supervisor) return not_running(task);
    supervisor->send(protocol::Attach{});
    // The command's own status is in the summary, and in `berm show`.
    TRY(follow(*supervisor, task.name(), Role::watcher));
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
