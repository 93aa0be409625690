#include "task/result/sync.hpp"

#include "base/tree.hpp"
#include "git/checkout.hpp"
#include "git/uncommitted.hpp"
#include "layers/frozen.hpp"
#include "layers/hidden.hpp"
#include "settings/path_presets.hpp"
#include "task/result/gates.hpp"
#include "task/result/messages.hpp"
#include "task/result/outcome.hpp"
#include "task/result/taken.hpp"

namespace berm {
namespace {

// Its arguments are the project, the old and the new HEAD, the patch, the index's new and old entries, and the
// user's branch with its commit. `git apply` changes all of the files or none.
constexpr const char* script = R"sh(cd "$1" || exit
command -v git >/dev/null || { echo "the sandbox has no git" >&2; exit 1; }
git() { command git -c core.hooksPath=/dev/null -c core.fsmonitor=false "$@"; }
patch() { [ "$(git cat-file -s "$1")" = 0 ] || git cat-file blob "$1" | git apply --whitespace=nowarn $2; }
stage() { git cat-file blob "$1" | git update-index -z --index-info; }
git index-pack --stdin >/dev/null || exit
patch "$4" --check && git update-ref -m "berm sync" HEAD "$3" "$2" || exit 75
if ! { stage "$5" && patch "$4"; }; then
    git update-ref HEAD "$2" "$3"
    stage "$6"
    exit 75
fi
[ -z "$7" ] || [ "$(git symbolic-ref -q HEAD)" = "$7" ] || git update-ref "$7" "$8" || true)sh";

class Syncer {
public:
    Syncer(const Project& project, const Task& task)
        : project_(project),
          task_(task),
          record_(task.record),
          given_(record_.unexported.value()),
          repository_(project.checkout_of(record_)),
          git_(repository_.git),
          layers_(project.store.layers()),
          old_(given_.view()) {}

    Result<std::optional<SyncPlan>> plan() {
        TRY(refuse_unfit());
        const auto settings = TRY(configure_again(project_, record_, record_.options)).settings;
        hidden_ = hidden_by(settings, repository_.top);
        const auto lease = TRY(layers_.lease());
        const auto& start = given_.synced ? given_.synced->start : record_.start;
        auto applied = TRY(applied_work(git_, record_));
        if (applied && applied->base != start) applied.reset();
        auto present = TRY(present_state(layers_, repository_, hidden_));
        const auto committed = applied ? TRY(committed_of(*applied, present.base)) : std::vector<Change>{};
        if (applied) present.tip = TRY(without_applied(present, *applied, committed));
        if (present.tip == start) return std::nullopt;
        const auto real = TRY(real_view(start, present));
        const auto shown = TRY(shown_view(real));
        const auto arriving = TRY(changes_between(git_, old_.shown.tip, shown.tip));
        TRY(refuse_unwritable(arriving, frozen_by(record_.settings(), repository_.top)));

        const auto snapshot = TRY(snapshot_of(project_, task_));
        if (snapshot.is_midway)
            return refuse("{} is in the middle of a merge or a rebase. Try again when that is over", record_.name);
        const auto& [head, files] = snapshot.seen;
        // Both sides have what the user committed of the task's work, so the task's later edits of it do not conflict.
        const auto shared = TRY(with_files(repository_, old_.shown.tip, committed, project_.store.scratch()));
        const auto merged = TRY(merge_trees(repository_, shared, files, shown.tip));
        if (!merged.conflicts.empty()) return conflict("in " + some_of(merged.conflicts));
        const Work heads{head, TRY(moved_head(head, shown.base))};
        auto plan = TRY(command_for(heads, {files, merged.tree}, {present.tip, {shown, real}}, present.base));
        if (applied) plan.applied = TRY(applied_on(present.tip, *applied));
        plan.files = arriving.size();
        const auto count = TRY(git_.run({"rev-list", "--count", present.base.str(), "^" + start.str()}));
        plan.commits = parse_unsigned(trim(count)).value_or(0);
        return std::optional(std::move(plan));
    }

private:
    [[nodiscard]] Failure conflict(const std::string& where) const {
        return refuse(
            "your changes conflict with those of {0} {1}. To have the task resolve that, commit yours, and run `berm "
            "stop {0}` and `berm resume {0} --onto HEAD`",
            record_.name, where);
    }

    Result<> refuse_unfit() const {
        const auto& name = record_.name;
        if (record_.start_is_foreign)
            return refuse("{0} did not start from your checkout. `berm resume {0} --onto HEAD` moves it there", name);
        const auto branch = TRY(git_.ask({"symbolic-ref", "--quiet", "--short", "HEAD"})).value_or("");
        if (!record_.started_on.value_or("").empty() && trim(branch) != record_.started_on)
            return refuse("{} began on the branch {}, which {} is no longer on. Switch back first", name,
                          record_.started_on.value_or(""), repository_.top);
        const auto tip = TRY(find_ref(git_, name.branch_ref()));
        if (tip && tip != given_.repositories.front().real_start())
            return refuse("{} was changed while the task ran. Stop the task, and resume it", name.branch());
        return {};
    }

    // The changes of applied work that the user's commits have by now.
    Result<std::vector<Change>> committed_of(const Work& applied, const ObjectId& head) const {
        const auto merged = TRY(merge_trees(repository_, applied.base, head, applied.tip));
        const auto lacking = TRY(paths_between(git_, head, merged.tree));
        auto changes = TRY(changes_between(git_, applied.base, applied.tip));
        std::erase_if(changes, [&](const Change& change) {
            return lacking.contains(change.path) || contains(merged.conflicts, change.path.str());
        });
        return changes;
    }

    // What `apply` brought and the user has not committed is still the task's. If it went back in as the user's, then
    // throwing that trial copy away would erase it from the task at the next sync.
    Result<ObjectId> without_applied(const Work& present, const Work& applied,
                                     const std::vector<Change>& committed) const {
        if (present.base == present.tip) return present.tip;
        const auto uncommitted = TRY(paths_between(git_, present.base, present.tip));
        auto undone = TRY(changes_between(git_, applied.tip, applied.base));
        std::erase_if(undone, [&](const Change& change) {
            return !uncommitted.contains(change.path) ||
                   std::ranges::find(committed, change.path, &Change::path) != committed.end();
        });
        if (undone.empty()) return present.tip;
        const auto before = TRY(with_files(repository_, applied.tip, undone, project_.store.scratch()));
        const auto own = TRY(merge_trees(repository_, applied.tip, present.tip, before));
        if (!own.conflicts.empty())
            return refuse(
                "you have changed lines that `berm apply` brought, in {}. Hand those files in with `berm cp` "
                "and apply again, or undo your edits there",
                some_of(own.conflicts));
        if (own.tree == TRY(tree_of(git_, present.base))) return present.base;
        return make_commit(repository_,
                           {own.tree, present.base, uncommitted_subject, TRY(fixed_authorship(git_, present.base))});
    }

    Result<std::optional<Work>> applied_on(const ObjectId& start, const Work& applied) const {
        const auto moved = TRY(merge_trees(repository_, applied.base, start, applied.tip));
        if (!moved.conflicts.empty()) return std::nullopt;
        return std::optional(Work{start, TRY(make_commit(repository_, {moved.tree, start, "What was applied"}))});
    }

    // A resumed sandbox began with the task's earlier work, which moves onto the user's.
    Result<Work> real_view(const ObjectId& start, const Work& present) const {
        if (old_.real.tip == start) return present;
        if (record_.users_rest)
            return refuse("{0} has committed work of yours that is not merged. Stop it, and run `berm merge {0}` first",
                          record_.name);
        const auto earlier = TRY(work_since(repository_, record_, start, old_.real.tip));
        const auto moved =
            TRY(replay(repository_, earlier, present.tip, {.squashed_message = commit_message(record_)}));
        if (!moved.conflicts.empty()) return conflict("in " + some_of(moved.conflicts));
        return Work{moved.tip, moved.tip};
    }

    // What was hidden at the start stays hidden, and so does what is hidden by now.
    Result<ObjectId> without_any_hidden(const ObjectId& commit) {
        const auto then = TRY(without_hidden(layers_, repository_, {}, commit, Globs(given_.hidden)));
        return without_hidden(layers_, repository_, {}, then, hidden_);
    }

    Result<Work> shown_view(const Work& real) {
        const Work clean{TRY(without_any_hidden(real.base)), TRY(without_any_hidden(real.tip))};
        if (clean.tip == real.tip && !given_.repositories.front().stands_for) return real;
        const auto head = real.base == old_.real.base
                              ? old_.shown.base
                              : TRY(with_parent(repository_, clean.base, old_.shown.base, "The user's later commits"));
        if (real.base == real.tip) return Work{head, head};
        return Work{head, TRY(with_parent(repository_, clean.tip, head, uncommitted_subject))};
    }

    Result<> refuse_unwritable(const std::vector<Change>& arriving, const Globs& frozen) const {
        std::vector<Path> paths;
        std::set<Path> stuck;
        for (const auto& change : arriving) {
            paths.push_back(change.path);
            if (change.mode == gitlink_mode || change.old_mode == gitlink_mode || frozen.match(change.path))
                stuck.insert(change.path);
        }
        stuck.merge(TRY(Repository::filtered_by(git_, paths, repository_.config.filters())));
        if (stuck.empty()) return {};
        return refuse(
            "a running sandbox cannot take a change to a frozen path, a submodule or a file with a git filter: {1}. "
            "Commit it, and run `berm stop {0}` and `berm resume {0} --onto HEAD`",
            record_.name, some_of(names_of(stuck)));
    }

    Result<ObjectId> moved_head(const ObjectId& head, const ObjectId& onto) const {
        const auto& base = old_.shown.base;
        if (onto == base) return head;
        if (head == base) return onto;
        if (!TRY(is_ancestor(git_, base, head)))
            return refuse("{} has left the commit that it began on, so your commits cannot go beneath its own",
                          record_.name);
        const auto moved = TRY(transplant(repository_, {base, head}, onto, false));
        return moved ? Result<ObjectId>(*moved) : conflict("in one of its commits");
    }

    Result<ObjectId> store(std::string_view bytes) const {
        return git_.run_for_id({"hash-object", "-w", "--stdin"}, bytes);
    }

    Result<SyncPlan> command_for(const Work& heads, const Work& files, Synced synced,
                                 const ObjectId& users_head) const {
        // With no attributes, nothing of the project's chooses how a file is compared.
        const auto scratch = TRY(ScratchFolder::make_in(project_.store.scratch()));
        const auto patch = TRY(store(TRY(git_.with_work_tree(scratch.path())
                                             .with_index(scratch.path() / "none")
                                             .run({"diff-tree", "-p", "--binary", "--no-renames", "--no-textconv",
                                                   "--no-ext-diff", files.base.str(), files.tip.str()}))));
        const auto entries = TRY(store(as_index_entries(TRY(changes_between(git_, heads.base, heads.tip)))));
        const auto entries_back = TRY(store(as_index_entries(TRY(changes_between(git_, heads.tip, heads.base)))));
        auto pack = TRY(git_.run({"pack-objects", "--revs", "--stdout", "--quiet", "--window=0"},
                                 fmt::format("{}\n{}\n{}\n{}\n^{}\n^{}\n", heads.tip, patch, entries, entries_back,
                                             heads.base, given_.repositories.front().start)));
        const bool shows_branch =
            !record_.started_on.value_or("").empty() && synced.view.shown.tip == synced.view.real.tip;
        return SyncPlan{{"/bin/sh", "-c", script, sync_script_name, repository_.top.str(), heads.base.str(),
                         heads.tip.str(), patch.str(), entries.str(), entries_back.str(),
                         shows_branch ? "refs/heads/" + record_.started_on.value_or("") : "", users_head.str()},
                        std::move(pack),
                        std::move(synced)};
    }

    const Project& project_;
    const Task& task_;
    const TaskRecord& record_;
    const Given& given_;
    Repository repository_;
    const Git& git_;
    LayerStore layers_;
    CheckoutView old_;
    Globs hidden_;
};

}  // namespace

Result<std::optional<SyncPlan>> plan_sync(const Project& project, const Task& task) {
    return Syncer(project, task).plan();
}

Result<> note_sync(const Project& project, Task& task, const SyncPlan& plan) {
    const auto& git = project.repository.git;
    const auto& synced = plan.synced;
    if (plan.applied) TRY(note_applied_snapshot(git, task, *plan.applied));
    const auto prefix = task.name().pin_prefix() + "synced/";
    TRY(set_ref(git, prefix + "shown", synced.view.shown.tip));
    TRY(set_ref(git, prefix + "real", synced.view.real.tip));
    TRY(set_ref(git, prefix + "start", synced.start));
    return task.amend([&](Amendments& amendments) {
        amendments.synced = synced;
        amendments.synced_sandbox = task.record.sandbox_number;
    });
}

}  // namespace berm
