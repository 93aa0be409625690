#include "base/console.hpp"
#include "cli/tasks/selection.hpp"
#include "cli/tasks/taking.hpp"
#include "git/checkout.hpp"
#include "task/result/outcome.hpp"
#include "task/result/worktree.hpp"
#include "verdict/gate.hpp"

namespace berm::cli {
namespace {

constexpr OptionSpec open_path_option{"path", Takes::path, "DIR", "Where (default: PROJECT-TASK, beside the project)"};

Result<Path> add_worktree(const Project& project, Task& task, const Work& work,
                          const std::optional<std::string>& chosen) {
    const auto& repository = project.repository;
    const Path place = chosen.value_or(fmt::format("{}-{}", repository.top, task.name()));
    if (!TRY(find_ref(repository.git, task.name().branch_ref())))
        TRY(set_ref(repository.git, task.name().branch_ref(), work.tip));
    if (!chosen && TRY(rejoin_worktree(task.record, work.tip))) return task.record.worktree;
    if (exists(place)) return fail("{} exists already. Choose another place with --path", place);
    forget_if_gone(repository, task.record.worktree);
    // The files are written in a second step, by a git that has read the new worktree's own configuration.
    TRY(repository.git.run({"worktree", "add", "--quiet", "--no-checkout", "--", place.str(), task.name().branch()}));
    task.record.worktree = TRY(real_path(place));
    TRY(task.save());
    TRY(TRY(Repository::at(task.record.worktree)).git.run({"read-tree", "--reset", "-u", "HEAD"}));
    return task.record.worktree;
}

Result<int> open(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    auto task = TRY(task_to_change(project, arguments.task()));
    TRY(hold_settled(project, task));
    const auto work = TRY(work_of(project, task));
    const auto existing = TRY(worktree_of(project.repository, task.name().branch_ref()));
    if (!existing) TRY(pass_findings(project, task, work, TRY(consent_in(arguments)), Taking::as_worktree));
    const auto place =
        existing ? *existing : TRY(add_worktree(project, task, work, arguments.options.last(open_path_option)));
    print(place.str() + "\n");
    say(fmt::format(
        "{} is checked out there, outside any sandbox: read it before you run it. `berm resume {}` takes your edits in",
        task.name().branch(), task.name()));
    return 0;
}

}  // namespace

Command open_command() {
    return {.name = "open",
            .summary = "Check a task's branch out as a git worktree, and print its path",
            .run = open,
            .tasks = TaskWords::one,
            .options = {open_path_option, accept_option}};
}

}  // namespace berm::cli
