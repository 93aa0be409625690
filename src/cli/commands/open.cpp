// `open`: checking a task's work out as a git worktree, or a snapshot of it while the task runs.

#include "base/console.hpp"
#include "cli/tasks/selection.hpp"
#include "cli/terminal/terminal.hpp"
#include "git/checkout.hpp"
#include "git/dependency_copy.hpp"
#include "rig/laptop_taker.hpp"
#include "task/result/outcome.hpp"
#include "task/result/worktree.hpp"
#include "verdict/gate.hpp"

namespace berm::cli {
namespace {

// A running task's branch is its supervisor's to move, so a snapshot is on no branch.
Result<Path> add_worktree(const Project& project, Task& task, const Work& work,
                          const std::optional<std::string>& chosen) {
    const auto& repository = project.repository;
    const auto& name = task.name();
    const Path place = chosen.value_or(fmt::format("{}-{}", repository.top, name));
    if (!task.is_beside && !TRY(find_ref(repository.git, name.branch_ref())))
        TRY(set_ref(repository.git, name.branch_ref(), work.tip));
    const bool is_the_same = !chosen || real_path(*chosen).value_or("") == task.record.worktree;
    if (is_the_same && TRY((task.is_beside ? show_snapshot : rejoin_worktree)(task.record, work.tip)))
        return task.record.worktree;
    if (task.is_beside && TRY(is_worktree_left_behind(task.record)))
        return fail("{} is open in {} already. Leave --path out", name, task.record.worktree);
    if (exists(place)) return fail("{} exists already. Choose another place with --path", place);
    forget_if_gone(repository, task.record.worktree);
    // The files are written in a second step, by a git that has read the new worktree's own configuration.
    TRY(repository.git.run({"worktree", "add", "--quiet", "--no-checkout", task.is_beside ? "--detach" : "--no-detach",
                            "--", place.str(), task.is_beside ? work.tip.str() : name.branch()}));
    auto real = TRY(real_path(place));
    task.record.worktree = real;
    TRY(task.is_beside ? task.amend([&](Amendments& amendments) { amendments.worktree = real; }) : task.save());
    const auto opened = TRY(Repository::at(real));
    if (task.is_beside) TRY(leave_behind(opened, name, work.tip));
    TRY(opened.git.run({"read-tree", "--reset", "-u", "HEAD"}));
    copy_dependencies(project.checkout_of(task.record), opened);
    return real;
}

Result<int> open(const Arguments& arguments) {
    const auto project = TRY(Project::here());
    auto task = TRY(only_task_or_named(project, arguments.task()));
    const auto& name = task.name();
    TRY(hold_unless_running(project, task));
    const auto work = TRY(work_of(project, task));
    const bool is_laptops = TRY(rig::is_laptops(project));
    const auto existing = task.is_beside ? std::nullopt : TRY(worktree_of(project.repository, name.branch_ref()));
    if (!existing)
        TRY(pass_findings(project, task, work, {TRY(accepted_kinds(arguments)), false, confirm}, Taking::as_worktree));
    const auto check_out = [&] {
        return is_laptops ? rig::open_on_laptop(project.repository, name.str(), work.tip, task.is_beside)
                          : add_worktree(project, task, work, arguments.options.last(open_path_option));
    };
    const auto place = existing ? *existing : TRY(check_out());
    print(place.str() + "\n");
    if (task.is_beside) {
        say(
            fmt::format("a snapshot of {0} is checked out there, outside any sandbox: read it before you run it. "
                        "`berm open {0}` brings it up to date",
                        name));
    } else {
        say(
            fmt::format("{} is checked out there, outside any sandbox: read it before you run it. `berm resume {}` "
                        "takes your {} in",
                        name.branch(), name, is_laptops ? "commits" : "edits"));
    }
    for (const auto& added : task.record.added)
        say(fmt::format("`berm open {} --repo {}` opens its part there", name, shell_words({added.checkout.str()})));
    return 0;
}

}  // namespace

Handlers open_handlers() {
    return {{"open", open}};
}

}  // namespace berm::cli
