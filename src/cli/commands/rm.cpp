#include "base/console.hpp"
#include "cli/tasks/running_task.hpp"
#include "cli/tasks/selection.hpp"
#include "cli/terminal/terminal.hpp"
#include "task/result/outcome.hpp"
#include "task/result/removal.hpp"

namespace berm::cli {
namespace {

constexpr OptionSpec rm_force_option{"force", Takes::nothing, "", "Even if it is running, or its work is not merged"};

Result<> remove_one(const Project& project, const std::optional<std::string>& name, bool force) {
    auto task = task_to_change(project, name);
    if (!task && force && name && TaskName::parse(*name) && exists(project.store.path_of(*name))) {
        // Its record cannot be read. The branch stays, since it may not be this task's.
        const auto folder = TRY(TaskFolder::open(project.store.path_of(*name)));
        if (folder.lock_for_change()) return remove_task_folder(folder);
    }
    if (!task) return Failure(task.error());
    if (force) {
        TRY(stop_task(*task));
        if (!exists(task->folder.record_file())) return {};  // it was started with --rm
        TRY(task->hold());
    } else {
        TRY(hold_settled(project, *task));
        UsersRefs users_refs(project.repository.git);
        const auto at_stake = TRY(work_at_stake(project, *task, users_refs));
        if (at_stake && !confirm(fmt::format("{} has {}. Remove it for good?", task->name(), *at_stake))) {
            return refuse("{0} has {1}, so it was kept. `berm rm {0} --force` throws it away", task->name(), *at_stake);
        }
    }
    TRY(remove_task(project, *task));
    say(fmt::format("removed {}", task->name()));
    return {};
}

Result<int> remove(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    const bool force = arguments.options.has(rm_force_option);
    if (arguments.tasks.empty()) TRY(remove_one(project, std::nullopt, force));
    int status = 0;
    for (const auto& name : arguments.tasks) {
        const auto removed = remove_one(project, name, force);
        if (removed) continue;
        say(removed.error().message);
        status = std::max(status, removed.error().code == answer_is_no ? 1 : 2);
    }
    return status;
}

}  // namespace

Command rm_command() {
    return {.name = "rm",
            .summary = "Remove a task and its branch",
            .run = remove,
            .tasks = TaskWords::many,
            .options = {rm_force_option}};
}

}  // namespace berm::cli
