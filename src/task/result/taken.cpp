#include "task/result/taken.hpp"

#include "base/tree.hpp"
#include "git/checkout.hpp"
#include "git/snapshot.hpp"
#include "git/uncommitted.hpp"

namespace berm {
namespace {

std::string applied_snapshot_ref(const TaskName& name) {
    return name.pin_prefix() + "applied";
}

}  // namespace

Result<Work> part_not_in(const Project& project, const TaskRecord& record, const Work& work, const ObjectId& commit) {
    const auto& repository = project.repository;
    const auto& git = repository.git;
    if (!record.taken || !TRY(find_commit(git, record.taken->str()))) return work;
    // A snapshot is no ancestor of what the task did later. It counts only while the task has the start that it had
    // then.
    const bool is_snapshot = TRY(find_ref(git, applied_snapshot_ref(record.name))) == record.taken;
    if (!is_snapshot && !TRY(is_ancestor(git, *record.taken, work.tip))) return work;
    Work rest{*record.taken, work.tip};
    // git may have collected a merge that was undone.
    const auto merged = record.taken_as ? TRY(find_commit(git, record.taken_as->str())) : std::nullopt;
    if (merged && TRY(is_ancestor(git, *merged, commit))) return rest;
    const auto base = is_snapshot ? TRY(find_ref(git, applied_snapshot_ref(record.name) + "-base")) : work.base;
    if (base != work.base) return work;
    if (is_snapshot && TRY(tree_of(git, rest.base)) == TRY(tree_of(git, rest.tip))) rest.base = rest.tip;
    return TRY(holds_work(repository, commit, {work.base, *record.taken})) ? rest : work;
}

Result<Work> part_not_in_checkout(const Project& project, const TaskRecord& record, const Work& work) {
    if (!record.taken) return work;
    const auto looking = TRY(project.with_temporary_objects());
    const auto checkout = TRY(inspect_checkout(looking.repository));
    const auto scratch = TRY(ScratchFolder::make_in(project.store.scratch()));
    const auto present = TRY(snapshot_checkout(looking.repository, checkout, scratch.path() / "index"));
    return part_not_in(looking, record, work, present.commit);
}

Result<std::optional<Work>> applied_work(const Git& git, const TaskRecord& record) {
    if (!record.taken || record.taken_as || !TRY(find_commit(git, record.taken->str()))) return std::nullopt;
    const auto ref = applied_snapshot_ref(record.name);
    const auto base = TRY(find_ref(git, ref)) == record.taken ? TRY(find_ref(git, ref + "-base")) : record.start;
    return base ? std::optional(Work{*base, *record.taken}) : std::nullopt;
}

Result<> note_applied_snapshot(const Git& git, Task& task, const Work& snapshot) {
    TRY(set_ref(git, applied_snapshot_ref(task.name()), snapshot.tip));
    TRY(set_ref(git, applied_snapshot_ref(task.name()) + "-base", snapshot.base));
    return task.amend([&](Amendments& amendments) { amendments.taken = snapshot.tip; });
}

}  // namespace berm
