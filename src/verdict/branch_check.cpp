#include "verdict/branch_check.hpp"

#include "base/console.hpp"
#include "git/merging.hpp"
#include "task/result/removal.hpp"
#include "task/store/project_file.hpp"
#include "verdict/reporting.hpp"
#include "verdict/verify.hpp"

namespace berm {
namespace {

using ReportSide = review::Report::Side;

struct TrialMerge {
    Work work;  // from the base to the merge; or with conflicts, from the fork to the branch
    Strings conflicts;
};

// The merge has the base's tests of today, however old the commit that the branch chose to start from.
Result<TrialMerge> merge_for_trial(const Repository& repository, const ReportSide& branch, const ReportSide& base) {
    const auto& git = repository.git;
    const auto fork = TRY(merge_base(git, base.commit, branch.commit));
    if (!fork)
        return fail(
            "{} shares no history with {}. Give --base another branch; a shallow clone needs `git fetch "
            "--unshallow`",
            branch.name, base.name);
    const auto merged = TRY(merge_trees(repository, *fork, base.commit, branch.commit));
    if (!merged.conflicts.empty()) return TrialMerge{{*fork, branch.commit}, merged.conflicts};
    if (merged.tree == TRY(tree_of(git, base.commit)))
        return fail("{} is already in {}, so there is nothing to check. Give --base the branch that it is meant for",
                    branch.name, base.name);
    if (fork == base.commit) return TrialMerge{{base.commit, branch.commit}};
    const NewCommit merge{.tree = merged.tree,
                          .parent = base.commit,
                          .message = "The branch as it would be merged",
                          .authorship = TRY(fixed_authorship(git, base.commit)),
                          .merged = {branch.commit}};
    return TrialMerge{{base.commit, TRY(make_commit(repository, merge))}};
}

Result<> say_if_checkout_differs(const Project& checking, const Project& users, const ReportSide& base) {
    const auto used = TRY(read_project_file(checking, checking.repository)).value_or(ProjectFile{});
    const auto own = read_project_file(users, users.repository).value_or(std::nullopt);
    if (!own || own->text == used.text) return {};
    const bool may_be_users = !own->trusted && TRY(find_commit(users.repository.git, "HEAD")) == base.commit;
    say(fmt::format("the settings come from {}, and not from the checkout's {}{}", base.name, project_file_name,
                    may_be_users ? ". An edit of your own counts after `berm trust`" : ""));
    return {};
}

Result<BranchCheck> judge_trial_merge(const Project& project, Task& task, const TrialMerge& trial,
                                      const ReportSide& branch, const ReportSide& base) {
    std::optional<Evidence> tests;
    if (trial.conflicts.empty())
        tests = TRY(verify_held(project, task, {.work = trial.work, .on_line = progress_lines()})).tests;
    auto report = TRY(report_on_work(project, task, trial.work, branch, base));
    if (!trial.conflicts.empty()) {
        report.explanation = fmt::format("it conflicts with {0} in {1}, so no test was run. Merge {0} into it first",
                                         base.name, some_of(trial.conflicts));
        for (auto& finding : report.findings) {
            if (finding.kind == "unverified") finding.message = report.explanation;
        }
    }
    return BranchCheck{std::move(report), std::move(tests), trial.conflicts};
}

}  // namespace

Result<BranchCheck> check_branch(const Project& users, const ReportSide& branch, const ReportSide& base,
                                 const Options& typed) {
    TRY(prepare_data_folder(users, users.repository));
    auto project = TRY(users.with_temporary_objects());
    project.checked = Work{base.commit, branch.commit};
    const auto trial = TRY(merge_for_trial(project.repository, branch, base));
    const auto options = Options().add(setting::untrusted, {"true"}).followed_by(typed);
    auto configuration = TRY(configure(project, project.repository, options));
    TRY(say_if_checkout_differs(project, users, base));
    for (const auto& notice : configuration.notices) say(notice);
    if (!configuration.settings.verify)
        return fail("no verify command is set. Give one with --verify, or as `verify` in the {} of {}",
                    project_file_name, base.name);
    // The clean rooms run setup themselves, and see no other branch.
    configuration.settings.setup.reset();
    if (!typed.has(setting::branches)) configuration.settings.branches.clear();

    say(fmt::format("checking {} at {} against {} at {}", branch.name, branch.commit.brief(), base.name,
                    base.commit.brief()));
    const NewTask wanted{.from = base.commit.str(), .throwaway = true};
    auto task = TRY(begin_task(project, wanted, configuration, {.options = options}));
    auto checked = judge_trial_merge(project, task, trial, branch, base);
    TRY(remove_task_folder(task.folder));
    return checked;
}

}  // namespace berm
