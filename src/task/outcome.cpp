#include "task/outcome.hpp"

#include "base/console.hpp"
#include "base/tree.hpp"
#include "task/conversation.hpp"
#include "task/worktree.hpp"
#include "tiers/tier.hpp"
#include "workspace/checkout.hpp"
#include "workspace/import/import.hpp"
#include "workspace/uncommitted.hpp"

namespace berm {
namespace {

Result<Imported> import_layer(const Project& project, const Repository& repository, const Task& task,
                              const Given& given, const ImportLimits& limits = {}) {
    const auto* tier = TRY(find_tier(task.record.isolation));
    const auto kept = TRY(tier->reopen(task.sandbox()));
    LayerReader reader(*kept.exporter, limits);
    const auto layers = project.store.layers();
    auto imported =
        import_work(repository, reader, {layers, given, task.name().branch(), commit_message(task.name()), kept.whole});
    if (imported) append(imported->notices, kept.notices);
    const bool lost_exporter = !imported && (imported.error().code == EPIPE || imported.error().code == ETIMEDOUT);
    return lost_exporter ? Failure(kept.explain_loss(imported.error())) : std::move(imported);
}

// An export that has stalled never recovers, and a fresh one does the same work. One that is only slow gets longer.
Result<Imported> import_finished_layer(const Project& project, const Repository& repository, const Task& task) {
    const auto& given = *task.record.unexported;
    auto imported = import_layer(project, repository, task, given, {.silence = std::chrono::seconds(20)});
    if (imported || imported.error().code != ETIMEDOUT) return imported;
    task.folder.log(EventKind::task, "the export stalled, and was started again");
    return import_layer(project, repository, task, given);
}

// The user may have committed to the branch meanwhile, or have it checked out.
Result<> advance_branch(const Repository& repository, const ImportedWork& work, TaskRecord& record,
                        const Path& scratch) {
    const auto& name = record.name;
    const auto ref = name.branch_ref();
    const auto current = TRY(find_ref(repository.git, ref));
    auto tip = work.tip;
    if (current && *current != work.start) {
        const auto replayed =
            TRY(replay(repository, {work.start, work.tip}, *current, {.squashed_message = commit_message(name)}));
        if (!replayed.conflicts.empty()) return refuse("it was changed meanwhile, in {}", some_of(replayed.conflicts));
        tip = replayed.tip;
    }
    const Work whole{work.prefix.empty() ? record.start : work.start, tip};
    if (const auto notice = current ? TRY(move_worktree(repository, name, *current, whole, scratch)) : std::nullopt)
        record.notices.push_back(*notice);
    TRY(repository.git.run({"update-ref", "-m", "berm", ref, tip.str(), current ? current->str() : ""}));
    return {};
}

Result<> land(const Repository& repository, const ImportedWork& work, TaskRecord& record, const Path& scratch) {
    const auto place = work.prefix.empty() ? "" : fmt::format(" in the submodule {}", work.prefix);
    auto others = work.others;
    if (work.tip != work.start) {
        if (auto advanced = advance_branch(repository, work, record, scratch); !advanced) {
            // The layer is then kept, and the next command tries again.
            if (advanced.error().code == ENOSPC) return advanced;
            record.notices.push_back(
                fmt::format("{}{} could not be moved: {}", record.name.branch(), place, advanced.error().message));
            others.emplace_back("result", work.tip);
        } else if (!work.prefix.empty()) {
            record.notices.push_back(fmt::format("the edits{} are on its own branch {}", place, record.name.branch()));
        }
    }
    const auto marked =
        work.prefix.empty() ? TRY(with_conflict_markers(repository, work.maybe_conflicted, work.tip)) : Strings{};
    if (!marked.empty()) {
        record.notices.push_back("the task ended in the middle of a merge or a rebase, with conflict markers in " +
                                 some_of(marked));
        append(record.conflicts, marked);
        record.markers_in_history = true;
    }
    Strings saved;
    for (const auto& [label, tip] : others) {
        const auto ref = saved_prefix(record.name) + tip.brief();
        TRY(set_ref(repository.git, ref, tip));
        saved.push_back(fmt::format("{} as {}", label, ref));
    }
    if (!saved.empty())
        record.notices.push_back(
            fmt::format("commits that are not on the branch were saved{}: {}", place, some_of(saved)));
    return {};
}

// Commits of the user's own that were merged into the branch are no part of the task's work.
Result<Work> work_up_to(const Repository& repository, const TaskRecord& record, const ObjectId& tip) {
    const auto& git = repository.git;
    if (tip == record.start) return Work{tip, tip};
    const auto head = record.taken ? std::nullopt : TRY(find_commit(git, "HEAD"));
    const auto shared = head ? TRY(merge_base(git, *head, tip)) : std::nullopt;
    if (shared && shared != tip && TRY(is_ancestor(git, record.start, *shared))) return Work{*shared, tip};
    return Work{TRY(base_of_result(repository, record.start, tip)), tip};
}

}  // namespace

std::string commit_message(const TaskName& name) {
    return fmt::format("Changes from berm task {}", name);
}

std::string saved_prefix(const TaskName& name) {
    return name.pin_prefix() + "saved/";
}

std::string superseded_prefix(const TaskName& name) {
    return name.pin_prefix() + "superseded/";
}

Result<> bring_back(const Project& project, Task& task) {
    if (!task.record.unexported) return {};
    if (project.lasting) return bring_back(*project.lasting, task);
    const auto* tier = TRY(find_tier(task.record.isolation));
    TRY(tier->kill(task.sandbox()));
    const auto conversation = keep_conversation(task);
    const auto repository = project.checkout_of(task.record);
    const auto imported = TRY(import_finished_layer(project, repository, task));

    auto record = task.record;
    if (!conversation)
        record.notices.push_back("the agent's conversation was not kept: " + conversation.error().message);
    append(record.notices, imported.notices);
    for (const auto& work : imported.repositories) {
        TRY(land(work.prefix.empty() ? repository : TRY(Repository::at(repository.top / work.prefix)), work, record,
                 project.store.scratch()));
    }
    if (imported.left_work_behind) {
        record.kept_layers.push_back(tier->kept_files(task.sandbox()));
        record.notices.push_back(
            fmt::format("what is not on the branch stays in {} until `berm rm`", record.kept_layers.back()));
    }
    record.unexported.reset();
    std::swap(task.record, record);
    if (auto saved = task.save(); !saved) {
        task.record = std::move(record);
        return saved;
    }
    if (!imported.left_work_behind) best_effort(tier->discard(task.sandbox()));
    return {};
}

Result<> hold_settled(const Project& project, Task& task) {
    TRY(task.hold());
    auto& record = task.record;
    if (!record.unexported || record.throwaway) return {};
    if (record.ending == Ending::none) record.ending = Ending::interrupted;
    const auto known = record.notices.size();
    if (auto back = bring_back(project, task); !back) {
        return fail("cannot bring back the work of {}, which is safe in {}: {}", task.name(), task.sandbox(),
                    back.error().message);
    }
    task.folder.log(EventKind::task, "recovered");
    say(fmt::format("{} was interrupted; its work has been recovered", task.name()));
    for (auto index = known; index < record.notices.size(); ++index) say(record.notices[index]);
    return {};
}

Result<Work> work_of(const Project& project, Task& task) {
    if (task.state() == TaskState::running && task.record.unexported) {
        const auto snapshot = import_layer(project, project.checkout_of(task.record), task, *task.record.unexported);
        // If it finished meanwhile, the layer may have been half removed.
        TRY(task.reload());
        if (task.record.unexported && !snapshot) return Failure(snapshot.error());
        if (task.record.unexported) return Work{task.record.start, snapshot->repositories.back().tip};
    } else if (task.record.throwaway) {
        return Work{task.record.start, task.record.start};
    } else if (task.record.unexported) {
        TRY(hold_settled(project, task));
    }
    auto tip = TRY(find_ref(project.repository.git, task.name().branch_ref()));
    if (!tip) tip = TRY(attempt_of(project, task.record));
    return work_up_to(project.repository, task.record, tip.value_or(task.record.start));
}

Result<std::optional<ObjectId>> attempt_of(const Project& project, const TaskRecord& record) {
    if (!record.loop) return std::nullopt;
    return find_ref(project.repository.git, record.name.attempt_ref());
}

Result<Work> part_not_in(const Project& project, const TaskRecord& record, const Work& work, const ObjectId& commit) {
    const auto& repository = project.repository;
    const auto& git = repository.git;
    if (!record.taken || !TRY(find_commit(git, record.taken->str())) || !TRY(is_ancestor(git, *record.taken, work.tip)))
        return work;
    Work rest{*record.taken, work.tip};
    // git may have collected a merge that was undone.
    const auto merged = record.taken_as ? TRY(find_commit(git, record.taken_as->str())) : std::nullopt;
    if (merged && TRY(is_ancestor(git, *merged, commit))) return rest;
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

}  // namespace berm
