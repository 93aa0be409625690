#include "cli/tasks/taking.hpp"

namespace berm::cli {
namespace {

Result<int> apply(const Arguments& arguments) {
    return take_task(arguments, Taking::as_edits, [](const Project& project, const Task& /*task*/, const Work& work) {
        return apply_work(project.repository, work, project.store.scratch());
    });
}

}  // namespace

Command apply_command() {
    return {.name = "apply",
            .summary = "Take a task's change as uncommitted edits",
            .run = apply,
            .tasks = TaskWords::one,
            .options = {accept_option}};
}

}  // namespace berm::cli
