#include "cli/tasks/taking.hpp"
#include "task/result/outcome.hpp"

namespace berm::cli {
namespace {

constexpr OptionSpec into_option{"into", Takes::value, "NEW_BRANCH",
                                 "Put them on a new branch, and leave the checkout alone"};

Result<int> merge(const Arguments& arguments) {
    const auto into = arguments.options.last(into_option);
    return take_task(arguments, into ? Taking::onto_new_branch : Taking::as_commits,
                     [&](const Project& project, const Task& task, const Work& work) {
                         const auto& repository = project.repository;
                         const Replay how{
                             .squash = arguments.options.has(squash_option) || task.record.markers_in_history,
                             .sign = repository.config.is_true("commit.gpgsign"),
                             .may_rewrite = true,  // the gate has asked
                             .squashed_message = commit_message(task.name())};
                         return into ? branch_work(repository, work, how, *into)
                                     : merge_work(repository, work, how, project.store.scratch());
                     });
}

}  // namespace

Command merge_command() {
    return {.name = "merge",
            .summary = "Take a task's commits onto the current branch",
            .run = merge,
            .tasks = TaskWords::one,
            .options = {squash_option, into_option, accept_option}};
}

}  // namespace berm::cli
