// `apply`, `merge` and `open`: the three ways to take a task's work past the gate.

#include "git/take.hpp"
#include "base/console.hpp"
#include "cli/tasks/selection.hpp"
#include "cli/terminal/terminal.hpp"
#include "git/checkout.hpp"
#include "git/uncommitted.hpp"
#include "review/finding.hpp"
#include "task/result/outcome.hpp"
#include "task/result/refresh.hpp"
#include "task/result/task_memory.hpp"
#include "task/result/worktree.hpp"
#include "task/store/project_file.hpp"
#include "verdict/gate.hpp"

namespace berm::cli {
namespace {

constexpr OptionSpec accept_option{"accept", Takes::value, "KIND",
                                   "Take it in spite of this kind of finding, as `berm review` names it"};
constexpr OptionSpec squash_option{"squash", Takes::nothing, "", "Make one commit of them"};

constexpr OptionSpec into_option{"into", Takes::value, "NEW_BRANCH",
                                 "Put them on a new branch, and leave the checkout alone"};

constexpr OptionSpec open_path_option{"path", Takes::path, "DIR", "Where (default: PROJECT-TASK, beside the project)"};

std::string describe_taken(const Taken& taken, const TaskName& name, Taking asked) {
    const auto files = count_of(taken.changes.size(), "file");
    if (taken.as == Taken::As::nothing) return fmt::format("the checkout already has all the work of {}", name);
    if (asked == Taking::onto_new_branch)
        return fmt::format("made the branch {} with the work of {} ({})", taken.branch, name, files);
    if (taken.as == Taken::As::commits)
        return fmt::format("merged {} into {} ({})", name, taken.branch.empty() ? "HEAD" : taken.branch, files);
    return fmt::format("applied {} as uncommitted edits ({}){}", name, files,
                       asked == Taking::as_edits ? "" : ", since it touches your own uncommitted work");
}

// A new berm.toml does not count: `init` leaves it uncommitted, and no test reads it.
Result<bool> holds_uncommitted_work(const Repository& repository, const ObjectId& start) {
    if (!TRY(is_foreign(repository, start))) return false;
    const auto committed = TRY(committed_part_of(repository.git, start));
    return std::ranges::any_of(TRY(changes_between(repository.git, committed, start)),
                               [](const Change& change) { return change.path.str() != project_file_name; });
}

Result<Consent> consent_in(const Arguments& arguments) {
    return Consent{TRY(accepted_kinds(arguments)), arguments.options.has(squash_option), confirm};
}

using Taker = std::function<Result<Taken>(const Project&, const Task&, const Work&)>;

// What `merge` and `apply` share: finding the work, the refusals, the record and the report.
Result<int> take_task(const Arguments& arguments, Taking asked, const Taker& take) {
    const auto project = TRY(Project::here());
    auto task = TRY(task_to_change(project, arguments.task()));
    TRY(hold_settled(project, task));
    const auto turn = TRY(project.store.take_turn_at_checkout());
    const auto& name = task.name();
    const auto whole = TRY(work_of(project, task));
    if (whole.base == whole.tip) {
        if (task.record.loop && !task.record.loop->is_finished())
            return refuse("no step of {0} is green, so there is nothing to take. `berm resume {0}` goes on with it",
                          name);
        if (asked != Taking::as_edits && TRY(merge_memory(project, task))) return 0;
        say(fmt::format("{} changed nothing, so there is nothing to take", name));
        return 0;
    }
    if (const auto marked = TRY(with_conflict_markers(project.repository, task.record.conflicts, whole.tip));
        !marked.empty()) {
        return refuse("{0} still has conflict markers in {1}. Resolve them with `berm resume {0}` or `berm open {0}`",
                      name, some_of(marked));
    }
    if (TRY(worktree_of(project.repository, name.branch_ref())) == project.repository.top) {
        return fail("this checkout is on {} itself. Go to the one that should get the work", name.branch());
    }
    const auto accepted = TRY(pass_findings(project, task, whole, TRY(consent_in(arguments)), asked));
    const auto work = asked == Taking::onto_new_branch ? whole : TRY(part_not_in_checkout(project, task.record, whole));

    TRY(verify_landing(project, task, work, accepted, asked));
    auto taken = take(project, task, work);
    if (!taken && taken.error().code == answer_is_no) return refuse("nothing was changed: {}", taken.error().message);
    if (!taken) return Failure(taken.error());
    if (!taken->conflicts.empty()) {
        return refuse(
            "nothing was changed: {0} conflicts with your checkout in {1}. Commit your own edits there, if any; then "
            "`berm resume {0} --onto HEAD` brings the task up to date and leaves the conflicts to it",
            name, some_of(taken->conflicts));
    }
    task.record.taken = whole.tip;
    if (taken->as != Taken::As::nothing) task.record.taken_as = taken->commit;
    TRY(task.save());
    const bool has_commits = TRY(find_commit(project.repository.git, "HEAD")).has_value();
    const auto report = describe_taken(*taken, name, has_commits ? asked : Taking::as_edits);
    task.folder.log(EventKind::task, report);
    say(report);
    if (asked != Taking::as_edits) TRY(merge_memory(project, task));
    if (const auto attempt = TRY(attempt_of(project, task.record))) {
        say(attempt == whole.tip
                ? "no step of the loop passed, so that was its failed attempt"
                : fmt::format("the step that failed was not taken. `berm resume {}` goes on with it", name));
    }
    if (taken->as == Taken::As::commits && !task.record.verifications.empty() && !task.record.start_is_foreign &&
        TRY(holds_uncommitted_work(project.repository, whole.base)))
        say("the task began with uncommitted work of yours, and its verdict may depend on that");
    if (taken->as != Taken::As::nothing && task.record.start_is_foreign &&
        TRY(is_foreign(project.repository, work.base)))
        say(fmt::format("only the task's own work was taken, and not the commits of its start, {}, that you lack",
                        whole.base.brief()));
    if (TRY(has_edits_in_worktree(task.record))) {
        say(fmt::format("your uncommitted edits in {} were not taken. Commit them there, and take the task again",
                        task.record.worktree));
    }
    for (const auto& change : taken->changes) {
        if (change.mode != gitlink_mode || asked == Taking::onto_new_branch) continue;
        say(fmt::format("the submodule {} has moved. Check it out with `git -C {} checkout {}`", change.path,
                        shell_words({change.path.str()}), change.object));
    }
    say(fmt::format("next: `berm rm {}`", name));
    return 0;
}

Result<int> apply(const Arguments& arguments) {
    return take_task(arguments, Taking::as_edits, [](const Project& project, const Task& /*task*/, const Work& work) {
        return apply_work(project.repository, work, project.store.scratch());
    });
}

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

Result<Strings> accepted_kinds(const Arguments& arguments) {
    const Strings known(review::kinds_of_review.begin(), review::kinds_of_review.end());
    Strings kinds;
    for (const auto& list : arguments.options.all(accept_option)) {
        for (const auto word : split(list, ',')) {
            const auto& kind = kinds.emplace_back(lower_case(trim(word)));
            if (!contains(known, kind))
                return fail("--accept: there is no kind '{}'. There are {}", word, join(known, ", "));
        }
    }
    return kinds;
}

Command apply_command() {
    return {.name = "apply",
            .summary = "Take a task's change as uncommitted edits",
            .run = apply,
            .tasks = TaskWords::one,
            .options = {accept_option}};
}

Command merge_command() {
    return {.name = "merge",
            .summary = "Take a task's commits onto the current branch",
            .run = merge,
            .tasks = TaskWords::one,
            .options = {squash_option, into_option, accept_option}};
}

Command open_command() {
    return {.name = "open",
            .summary = "Check a task's branch out as a git worktree, and print its path",
            .run = open,
            .tasks = TaskWords::one,
            .options = {open_path_option, accept_option}};
}

}  // namespace berm::cli
