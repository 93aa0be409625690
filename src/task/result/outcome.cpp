#include "task/result/outcome.hpp"

#include "base/console.hpp"
#include "base/tree.hpp"
#include "git/uncommitted.hpp"
#include "layers/import/import.hpp"
#include "task/result/added.hpp"
#include "task/result/messages.hpp"
#include "task/result/task_files.hpp"
#include "task/result/worktree.hpp"
#include "task/tools/after_taking.hpp"
#include "tiers/collector.hpp"

namespace berm {
namespace {

Result<Imported> import_files(const Project& project, const Repository& repository, const Task& task,
                              const LeftFiles& left, const ImportLimits& limits = {}) {
    const auto& given = task.record.unexported.value();
    const auto layers = project.store.layers();
    const auto scratch = TRY(ScratchFolder::make_in(project.store.scratch()));
    const auto git = TRY(git_to_show(repository.git.program(), project.host.home));
    auto collector =
        TRY(start_collector(*TRY(project.tiers.find(task.record.isolation)), left,
                            {.workspace = layers_for_collector(layers, given),
                             .git = git,
                             .project = task.record.checkout,
                             .home = project.host.home,
                             .concealed = {project.host.data, repository.top, repository.common_directory},
                             .scratch = scratch.path(),
                             .sandbox = task.record.main_task ? task.record.main_task->sandbox : task.sandbox()}));
    return import_work(repository, collector.link,
                       {layers, given, task.name().branch(), commit_message(task.record), git, collector.is_whole,
                        collector.places, limits});
}

Result<Imported> import_ended(const Project& project, const Repository& repository, const Task& task,
                              const LeftFiles& left) {
    // A collector that has stalled never recovers, and a fresh one does the same work. One that is only slow gets
    // longer.
    auto first = import_files(project, repository, task, left, {.silence = std::chrono::seconds(20)});
    const bool has_stalled = !first && first.error().code == ETIMEDOUT;
    if (has_stalled) task.folder.log(EventKind::task, "the export stalled, and was started again");
    auto imported = TRY(has_stalled ? import_files(project, repository, task, left) : std::move(first));
    if (imported.report.half_moved.empty()) return imported;
    for (const auto& holder : imported.report.half_moved) best_effort(undo_half_move(left, holder));
    imported = TRY(import_files(project, repository, task, left));
    if (const auto& stuck = imported.report.half_moved; !stuck.empty())
        imported.report.leave_behind("not on the branch, since a rename was cut short: " + some_of(names_of(stuck)));
    return imported;
}

// Where the task left its branch for another of the user's, its work starts there. A loop is always judged against the
// start that it was given, or its agent could choose one with fewer tests.
Result<std::optional<ObjectId>> new_start_of(const Git& git, const ImportedWork& work, const TaskRecord& record) {
    if (!work.is_off_branch || record.loop) return std::nullopt;
    return fork_of(git, record.start, work.tip);
}

// The user may have committed to the branch meanwhile, or have it checked out. Returns the branch's new tip.
Result<ObjectId> advance_branch(const Repository& repository, const ImportedWork& work, TaskRecord& record,
                                const Path& scratch) {
    const auto& name = record.name;
    const auto ref = name.branch_ref();
    // After a first sandbox there is seldom a branch, and git makes this one only if there is none.
    if (record.sandbox_number == 1 && repository.git.run({"update-ref", "-m", "berm", ref, work.tip.str(), ""}))
        return work.tip;
    const auto current = TRY(find_ref(repository.git, ref));
    auto tip = work.tip;
    if (current && *current != work.start) {
        const auto replayed =
            TRY(replay(repository, {work.start, work.tip}, *current, {.squashed_message = commit_message(record)}));
        if (!replayed.conflicts.empty()) return refuse("it was changed meanwhile, in {}", some_of(replayed.conflicts));
        tip = replayed.tip;
    }
    const Work whole{work.prefix.empty() ? record.start : work.start, tip};
    if (const auto notice = current ? TRY(move_worktree(repository, name, *current, whole, scratch)) : std::nullopt)
        record.notices.push_back(*notice);
    TRY(repository.git.run({"update-ref", "-m", "berm", ref, tip.str(), current ? current->str() : ""}));
    return tip;
}

Result<> save_commits(const Git& git, const std::vector<SavedCommit>& commits, const std::string& place,
                      TaskRecord& record) {
    std::set<std::string> orders;
    std::map<bool, Strings> names;
    for (const auto& [label, tip, is_superseded, is_tag] : commits) {
        const auto kept = is_tag ? saved_tags_prefix(record.name) : saved_prefix(record.name);
        const auto ref = (is_superseded ? superseded_prefix(record.name) : kept) + tip.brief();
        if (orders.insert(fmt::format("update {} {}\n", ref, tip)).second)
            names[is_superseded].push_back(is_superseded ? ref : fmt::format("{} as {}", label, ref));
    }
    if (!orders.empty()) TRY(git.run({"update-ref", "--stdin"}, join({orders.begin(), orders.end()}, "")));
    for (const auto& [is_superseded, refs] : names) {
        auto named = some_of(refs);
        if (!named.ends_with(refs.back()))
            named += fmt::format(" (`git for-each-ref {}` lists all)", record.name.pin_prefix());
        record.notices.push_back(fmt::format(
            "commits that {} were saved{}: {}",
            is_superseded ? "the task amended, rebased or reset away" : "are not on the branch", place, named));
    }
    return {};
}

Result<> note_conflict_markers(const Repository& repository, const ImportedWork& work, TaskRecord& record) {
    Strings changed;
    for (const auto& change : TRY(changes_between(repository.git, work.start, work.tip)))
        changed.push_back(change.path.str());
    const auto marked = TRY(with_conflict_markers(repository, changed, work.tip));
    if (marked.empty()) return {};
    record.notices.push_back("the task ended in the middle of a merge or a rebase, with conflict markers in " +
                             some_of(marked));
    append(record.conflicts, marked);
    record.markers_in_history = true;
    return {};
}

// Gives the work, if the branch is now known to be one commit on the task's start.
Result<std::optional<Work>> land(const Repository& repository, const ImportedWork& work, TaskRecord& record,
                                 const Path& scratch) {
    const bool is_project = work.prefix.empty();
    const auto place = is_project ? "" : fmt::format(" in the submodule {}", work.prefix);
    auto others = work.others;
    std::optional<ObjectId> branch_tip;
    const bool had_work = !ends_in_users_work(record, work.start);
    const auto synced = is_project ? record.unexported.value().synced : std::nullopt;
    if (synced) {
        TRY(set_ref(repository.git, record.name.pin_prefix() + "start", synced->start));
        record.start = synced->start;
        record.users_rest.reset();
    }
    if (work.tip != work.start && !(synced && work.tip == synced->start && !had_work)) {
        // The earlier work is saved first, since the branch is about to let go of it.
        if (is_project && had_work && !synced && work.sole_parent != work.start &&
            !TRY(is_ancestor(repository.git, work.start, work.tip)))
            TRY(save_commits(repository.git, {{"the earlier work", work.start, !work.is_off_branch}}, place, record));
        const auto advanced = advance_branch(repository, work, record, scratch);
        if (advanced) branch_tip = *advanced;
        if (!advanced) {
            // The layer is then kept, and the next command tries again.
            if (advanced.error().code == ENOSPC) return Failure(advanced.error());
            record.notices.push_back(
                fmt::format("{}{} could not be moved: {}", record.name.branch(), place, advanced.error().message));
            others.push_back({"result", work.tip});
        } else if (!is_project) {
            record.notices.push_back(fmt::format("the edits{} are on its own branch {}", place, record.name.branch()));
        } else if (const auto start = TRY(new_start_of(repository.git, work, record))) {
            TRY(set_ref(repository.git, record.name.pin_prefix() + "start", *start));
            record.start = *start;
        }
    }
    if (work.users_rest) {
        record.users_rest = work.users_rest;
        const auto head = TRY(committed_part_of(repository.git, record.start));
        record.notices.push_back(fmt::format(
            "the task committed uncommitted work of yours. `berm merge` takes those commits, which change {}",
            some_of(names_of(TRY(paths_between(repository.git, head, work.users_rest->base))))));
    }
    if (is_project && work.is_midway) TRY(note_conflict_markers(repository, work, record));
    TRY(save_commits(repository.git, others, place, record));
    if (branch_tip != work.tip || work.sole_parent != record.start) return std::nullopt;
    return std::optional(Work{record.start, work.tip});
}

// Commits of the user's own that were merged into the branch are no part of the task's work.
Result<Work> work_up_to(const Repository& repository, const TaskRecord& record, const ObjectId& tip) {
    const auto& git = repository.git;
    if (tip == record.start) return Work{tip, tip};
    const auto head = record.taken ? std::nullopt : TRY(find_commit(git, "HEAD"));
    const auto shared = head ? TRY(merge_base(git, *head, tip)) : std::nullopt;
    if (shared && shared != tip && TRY(is_ancestor(git, record.start, *shared))) return Work{*shared, tip};
    return work_since(repository, record, record.start, tip);
}

struct TakenIn {
    bool needs_files = false;  // the sandbox's must stay
    std::optional<Work> work;
};

// Imports what a sandbox that has ended left of one repository, and puts that on the task's branch and record.
Result<TakenIn> take_in(const Project& project, Task& task, const LeftFiles& left, const Strings& notices) {
    TRY(task.take_amendments());
    const auto repository = project.checkout_of(task.record);
    const auto imported = TRY(import_ended(project, repository, task, left));

    auto record = task.record;
    append(record.notices, notices);
    append(record.notices, imported.report.notices);
    append(record.notices, left.notices);
    std::optional<Work> landed;
    for (const auto& work : imported.repositories) {
        landed = TRY(land(work.prefix.empty() ? repository : TRY(Repository::at(repository.top / work.prefix)), work,
                          record, project.store.scratch()));
    }
    if (const auto& own = imported.repositories.back(); own.is_closed)
        tools::note_own_commit(repository, task.folder, own.tip);
    const bool left_work_behind = imported.report.left_work_behind || !left.rest.empty();
    if (left_work_behind) {
        record.kept_layers.push_back(left.rest.empty() ? project_layer_of(left) : left.rest);
        record.notices.push_back(
            fmt::format("what is not on the branch stays in {} until `berm rm`", record.kept_layers.back()));
    }
    const auto given = std::exchange(record.unexported, std::nullopt).value();
    std::swap(task.record, record);
    if (auto saved = task.save(); !saved) {
        task.record = std::move(record);
        return Failure(saved.error());
    }
    // Only now may files leave the layer, since no import will read it again.
    const bool had_files = exists(kept_folder(task.folder));
    const auto known = task.record.notices.size();
    const auto kept = keep_task_files(task, left, given, imported.report.ignored, project.host.home);
    if (!kept) {
        task.record.kept_layers.push_back(task.sandbox());
        task.record.notices.push_back(
            fmt::format("the ignored files and the home stay in {} until `berm rm`, and not for `berm resume`: {}",
                        task.sandbox(), kept.error().message));
    }
    if (task.record.notices.size() != known || had_files || exists(kept_folder(task.folder))) best_effort(task.save());
    return TakenIn{!kept || left_work_behind, landed};
}

// An added repository's files move to its own task, where they lie as a sandbox's would. Returns the notices.
Result<Strings> take_in_added(Task& task, const LeftFiles& left) {
    Strings notices;
    for (auto& [project, part] : TRY(added_parts(task))) {
        auto& record = part.record;
        if (!record.unexported) continue;
        const confine::State own{part.sandbox()};
        const auto written = confine::State{left.folder}.share(record.main_task.value().share);
        if (exists(written)) TRY(move_tree(written, own.changes()));
        TRY(make_folders(own.changes()));
        record.ending = task.record.ending;
        record.exit_code = task.record.exit_code;
        const auto known = record.notices.size();
        if (!TRY(take_in(project, part, {own.folder}, {})).needs_files) best_effort(remove_tree(own.folder));
        for (const auto& notice : std::span(record.notices).subspan(known))
            notices.push_back(fmt::format("in {}: {}", record.checkout, notice));
    }
    TRY(added_work_of(task));
    return notices;
}

}  // namespace

std::string saved_prefix(const TaskName& name) {
    return name.pin_prefix() + "saved/";
}

std::string saved_tags_prefix(const TaskName& name) {
    return saved_prefix(name) + "tags/";
}

std::string superseded_prefix(const TaskName& name) {
    return name.pin_prefix() + "superseded/";
}

Result<std::optional<Work>> bring_back(const Project& project, Task& task) {
    if (!task.record.unexported) return std::nullopt;
    if (project.lasting) return bring_back(*project.lasting, task);
    if (const auto& main = task.record.main_task)
        return fail("it is a part of the task in {0}. `berm diff {1}` there brings it back", main->checkout,
                    task.name());
    const auto* tier = TRY(project.tiers.find(task.record.isolation));
    TRY(tier->kill(task.sandbox()));
    const auto conversation = keep_conversation(project, task);
    const auto left = TRY(tier->left_files(task.sandbox(), task.sandbox() / "live"));
    auto notices = TRY(take_in_added(task, left));
    if (!conversation) notices.push_back("the agent's conversation was not kept: " + conversation.error().message);
    const auto taken = TRY(take_in(project, task, left, notices));
    if (!taken.needs_files) best_effort(tier->discard(task.sandbox()));
    return taken.work;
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

Result<> hold_unless_running(const Project& project, Task& task) {
    auto held = hold_settled(project, task);
    task.is_beside = !held && task.folder.is_running() && !task.record.throwaway;
    return task.is_beside ? task.reload() : held;
}

Result<TaskSnapshot> snapshot_of(const Project& project, const Task& task) {
    const auto& record = task.record;
    const auto repository = project.checkout_of(record);
    const auto scratch = TRY(ScratchFolder::make_in(project.store.scratch()));
    const auto& main = record.main_task;
    const auto* tier = TRY(project.tiers.find(record.isolation));
    auto left = TRY(tier->left_files(main ? main->sandbox : task.sandbox(), scratch.path()));
    if (main) left.layer = confine::State{left.folder}.share(main->share);
    if (main && !exists(left.layer))
        return fail("a {} sandbox shows its work in {} only once it has ended", record.isolation, record.checkout);
    const auto work = TRY(import_files(project, repository, task, left)).repositories.back();
    const auto& synced = record.unexported.value().synced;
    const auto& start = synced ? synced->start : record.start;
    const auto fork = TRY(new_start_of(repository.git, work, record));
    Work found{fork.value_or(start), work.tip};
    if (!fork && !work.users_rest) found = TRY(work_since(repository, record, start, work.tip));
    return TaskSnapshot{found, work.seen.value(), work.is_midway};
}

Result<Work> work_since(const Repository& repository, const TaskRecord& record, const ObjectId& start,
                        const ObjectId& tip) {
    const bool took_users_work = record.users_rest && TRY(is_ancestor(repository.git, record.users_rest->tip, tip));
    return Work{took_users_work ? start : TRY(base_of_result(repository, start, tip)), tip};
}

bool ends_in_users_work(const TaskRecord& record, const ObjectId& tip) {
    return tip == record.start ||
           (record.users_rest && tip == record.users_rest->tip && tip != record.users_rest->base);
}

Result<Work> work_of(const Project& project, Task& task) {
    if (task.state() == TaskState::running && task.record.unexported) {
        const auto snapshot = snapshot_of(project, task);
        // If the task finished meanwhile, the layer may have been half removed.
        TRY(task.reload());
        if (task.record.unexported) return TRY(snapshot).work;
    } else if (task.record.throwaway) {
        return Work{task.record.start, task.record.start};
    } else if (task.record.unexported) {
        TRY(hold_settled(project, task));
    }
    const auto branch = TRY(find_branch(project.repository.git, task.name().branch_ref()));
    if (branch && branch->parents == std::vector{task.record.start}) return Work{task.record.start, branch->id};
    const auto tip = branch ? std::optional(branch->id) : TRY(attempt_of(project, task.record));
    return work_up_to(project.repository, task.record, tip.value_or(task.record.start));
}

Result<Work> work_to_judge(const Project& project, const TaskRecord& record, const Work& work) {
    const bool is_before_start = TRY(is_ancestor(project.repository.git, work.base, record.start));
    return is_before_start ? Work{record.start, work.tip} : work;
}

Result<std::optional<ObjectId>> attempt_of(const Project& project, const TaskRecord& record) {
    if (!record.loop) return std::nullopt;
    return find_ref(project.repository.git, record.name.attempt_ref());
}

}  // namespace berm
