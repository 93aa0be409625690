#include "task/refresh.hpp"

#include "base/console.hpp"
#include "base/tree.hpp"
#include "task/outcome.hpp"
#include "workspace/checkout.hpp"
#include "workspace/secret_files.hpp"

namespace berm {
namespace {

Result<ObjectId> commit_edits(const Project& project, const Repository& opened, const ObjectId& tip) {
    const auto scratch = TRY(ScratchFolder::make_in(project.store.scratch()));
    auto checkout = TRY(inspect_checkout(opened));
    leave_out_secrets(opened.top, checkout);
    const auto snapshot = TRY(snapshot_checkout(opened, checkout, scratch.path() / "index"));
    for (const auto& notice : snapshot.notices) say(notice);
    if (snapshot.commit == tip) return tip;
    auto commit = TRY(
        make_commit(opened, {TRY(tree_of(opened.git, snapshot.commit)), tip, "Edits made between runs of the task"}));
    TRY(set_ref(opened.git, "HEAD", commit));
    TRY(opened.git.run({"read-tree", "--reset", commit.str()}));
    say(fmt::format("your uncommitted edits in {} are now a commit on the task's branch", opened.top));
    return commit;
}

}  // namespace

Result<ObjectId> refresh_branch(const Project& project, Task& task, const std::optional<ObjectId>& onto) {
    const auto& repository = project.repository;
    auto& record = task.record;
    const auto ref = task.name().branch_ref();
    auto work = TRY(work_of(project, task));
    const auto worktree = TRY(worktree_of(repository, ref));
    const auto opened = worktree ? std::optional(TRY(Repository::at(*worktree))) : std::nullopt;
    if (opened) work.tip = TRY(commit_edits(project, *opened, work.tip));
    record.conflicts = with_conflict_markers(repository, record.conflicts, work.tip);
    if (!onto) return work.tip;

    const auto replayed = TRY(replay(repository, part_not_in(project, record, work, *onto), *onto,
                                     {.squashed_message = commit_message(task.name())}));
    if (opened) TRY(move_checkout(opened->git, opened->top, work.tip, replayed.tip));
    // Until the record is saved, and in case the move was a mistake, the old tip stays within reach.
    TRY(set_ref(repository.git, task.name().pin_prefix() + "before-onto", work.tip));
    TRY(replayed.tip == *onto && !opened ? delete_refs(repository.git, {ref})
                                         : set_ref(repository.git, ref, replayed.tip));
    record.start = *onto;
    record.taken.reset();
    record.taken_as.reset();
    append(record.conflicts, replayed.conflicts);
    record.markers_in_history = record.markers_in_history || !replayed.conflicts.empty();
    TRY(task.save());
    task.folder.log(EventKind::task, fmt::format("moved onto {}", onto->brief()));
    if (!replayed.conflicts.empty())
        say("conflicts are left in the files, for the task to resolve: " + some_of(replayed.conflicts));
    return replayed.tip;
}

}  // namespace berm
