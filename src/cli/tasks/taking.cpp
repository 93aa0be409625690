#include "cli/tasks/taking.hpp"

#include "base/console.hpp"
#include "cli/tasks/selection.hpp"
#include "cli/terminal/terminal.hpp"
#include "git/checkout.hpp"
#include "git/uncommitted.hpp"
#include "review/finding.hpp"
#include "task/result/outcome.hpp"
#include "task/result/refresh.hpp"
#include "task/result/worktree.hpp"
#include "task/store/project_file.hpp"

namespace berm::cli {
namespace {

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

Result<Consent> consent_in(const Arguments& arguments) {
    return Consent{TRY(accepted_kinds(arguments)), arguments.options.has(squash_option), confirm};
}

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

}  // namespace berm::cli
