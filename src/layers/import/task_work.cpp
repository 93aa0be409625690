#include "layers/import/task_work.hpp"

#include <fcntl.h>

#include "base/task_tree.hpp"
#include "base/tree.hpp"
#include "layers/frozen.hpp"
#include "layers/import/quarantine.hpp"

namespace berm {
namespace {

using namespace protocol;

// When held commits are refused together, each is tried alone, which costs a pack of its own.
constexpr std::size_t most_admitted_singly = 20;

// Fetches and stores files that have one filter. Without `filter`, it only works out their ids as they are.
Result<std::vector<Change>> hash_files(const ImportContext& context, const std::vector<LayerFile>& files,
                                       const std::optional<std::string>& filter) {
    const auto folder = TRY(ScratchFolder::make_in(context.scratch));
    const auto top = folder.path() / "files";
    const auto missed = TRY(context.reader.fetch(files, context.prefix(), top));
    if (!missed.empty())
        context.report.leave_behind("not on the branch, as unreadable or too large: " + some_of(names_of(missed)));
    std::vector<Change> changes;
    std::string paths;
    for (const auto& file : files) {
        const auto path = file.path.relative_to(context.prefix());
        if (contains(missed, file.path)) continue;
        changes.push_back({'M', path, file.kind == EntryKind::executable ? "100755" : "100644"});
        paths += git_quoted(path.str()) + "\n";
    }
    if (filter) TRY(write_file(folder.path() / "attributes", fmt::format("* filter={}\n", *filter)));
    const auto git = context.repository.git.with_work_tree(top)
                         .with_index(folder.path() / "none")
                         .with_settings({{"core.attributesfile", (folder.path() / "attributes").str()}});
    const auto listing = TRY(git.run({"hash-object", filter ? "-w" : "--no-filters", "--stdin-paths"}, paths));
    const auto ids = split(listing, '\n');
    if (ids.size() != changes.size()) return fail("git hash-object passed over a file");
    for (std::size_t at = 0; at < ids.size(); ++at) changes[at].object = ids[at];
    if (filter) TRY(check_stored(context.repository, {ids.begin(), ids.end()}));
    return changes;
}

// Stores the files that a filter of the user's, such as LFS, must change first, since the collector has no filters.
// A file whose filter may not run stays behind.
Result<std::vector<Change>> store_filtered(const ImportContext& context, const std::vector<PathNote>& notes) {
    const auto& config = context.repository.config;
    std::map<std::string, std::vector<LayerFile>> by_filter;
    for (const auto& note : notes) {
        if (note.why != LeftOut::filtered) continue;
        if (!config.filters().contains(note.filter)) return fail("the collector named an unknown filter");
        // Among the fetched files, this one would choose the filter of the others.
        if (Path(note.path).name() == ".gitattributes") {
            context.report.leave_behind("not on the branch, since it has a git filter: " + note.path);
            continue;
        }
        by_filter[note.filter].push_back(
            {context.prefix() / note.path, note.is_executable ? EntryKind::executable : EntryKind::file, note.size});
    }
    std::vector<Change> stored;
    Strings unfiltered;
    for (const auto& [filter, files] : by_filter) {
        if (!config.blocked_filters().contains(filter)) {
            append(stored, TRY(hash_files(context, files, filter)));
            continue;
        }
        for (const auto& file : TRY(hash_files(context, files, std::nullopt))) {
            const auto before = TRY(context.repository.git.ask(
                {"rev-parse", "--verify", "--quiet", fmt::format("{}:{}", context.start, file.path)}));
            if (trim(before.value_or("")) != file.object) unfiltered.push_back(file.path.str());
        }
    }
    if (!unfiltered.empty()) {
        context.report.leave_behind(
            "not on the branch, since their git filter is set only in this repository's "
            "configuration and may not run (set it with `git config --global`): " +
            some_of(unfiltered));
    }
    return stored;
}

// Takes the content behind the pointers in the task's commits. git-lfs stores each object under its true hash.
Result<> import_lfs_objects(const ImportContext& context) {
    if (!context.repository.config.has_lfs()) return {};
    const auto store = context.prefix() / ".git/lfs/objects";
    auto objects = TRY(context.reader.list_files(store, 3));
    std::erase_if(objects, [&](const LayerFile& object) {
        return exists(context.repository.common_directory / "lfs/objects" / object.path.relative_to(store));
    });
    const auto fetched = context.scratch / "lfs";
    const auto missed = TRY(context.reader.fetch(objects, store, fetched));
    if (!missed.empty())
        context.report.leave_behind("LFS objects are too large to import: " + some_of(names_of(missed)));
    for (const auto& object : objects) {
        if (contains(missed, object.path)) continue;
        const auto content = TRY(open_file(fetched / object.path.relative_to(store), O_RDONLY));
        TRY(output_of(TRY(context.repository.git.start({"lfs", "clean"}, content)).finish(), "lfs clean"));
    }
    return remove_tree(fetched);
}

class WorkCollector {
public:
    WorkCollector(const ImportContext& context, RepositoryState state)
        : context_(context),
          report_(context.report),
          state_(std::move(state)),
          quarantine_(context),
          work_{context.start, context.start} {}

    Result<TaskWork> run(bool may_leave_start) {
        TRY(take_head(may_leave_start));
        TRY(take_files());
        if (context_.prefix().empty()) TRY(return_to_branch());
        if (reliance_ != Reliance::nothing) {
            TRY(take_merge_head());
            for (const auto& worktree : state_.worktrees) TRY(take_worktree(worktree));
            if (state_.has_more_worktrees)
                report_.leave_behind("the task made too many worktrees, so some were not saved");
        }
        if (state_.has_objects) {
            TRY(take_held());
            TRY(import_lfs_objects(context_));
        }
        if (state_.unfinished == Unfinished::rebase)
            report_.notices.emplace_back(
                "the task ended in the middle of a rebase, so the branch lacks the commits that were still to come");
        if (state_.unfinished == Unfinished::patches)
            report_.leave_behind("the task ended in the middle of `git am`, with patches left in .git/rebase-apply");
        work_.is_midway = state_.is_midway;
        return std::move(work_);
    }

private:
    // A refusal becomes a notice. Any other failure stays an error, so that the import is tried again.
    Result<bool> passed(const Result<>& outcome, std::string_view what) {
        if (outcome) return true;
        if (outcome.error().code != work_refused) return Failure(outcome.error());
        report_.leave_behind(
            fmt::format("{} were refused, so only the files came back: {}", what, outcome.error().message));
        return false;
    }

    Result<> take_head(bool may_leave_start) {
        if (state_.is_damaged) {
            const std::string problem =
                "the task's git directory is damaged, so commits may be missing; its files came back";
            state_.has_objects ? report_.leave_behind(problem) : report_.notices.push_back(problem);
        }
        const auto& named = state_.head.empty() ? state_.branch_tip : state_.head;
        if (named.empty()) return {};
        const auto head = TRY(ObjectId::parse(named));
        if (!TRY(passed(quarantine_.admit({head}), "the task's commits"))) {
            refused_ = named;
            return {};
        }
        reliance_ = state_.is_damaged ? Reliance::objects : Reliance::index;
        const auto fork =
            head == context_.start ? head : TRY(merge_base(context_.repository.git, context_.start, head));
        if (fork == context_.start || fork == context_.first_head || (fork && may_leave_start)) {
            work_.head = head;
            work_.is_off_branch = state_.is_off_branch;
        } else {
            work_.others.push_back({"rewritten", head});
        }
        return {};
    }

    // Each try leans less on the task's git directory than the one before.
    Result<> take_files() {
        CommitFiles request{.parent = work_.head.str(), .reliance = reliance_};
        std::vector<PathNote> notes;
        auto files = commit_files(request, notes);
        while (!files && files.error().code == work_refused && !request.without_gitmodules) {
            request.without_gitmodules = request.reliance == Reliance::nothing;
            request.reliance = request.reliance == Reliance::index ? Reliance::objects : Reliance::nothing;
            if (request.reliance == Reliance::nothing && work_.head != context_.start) {
                work_.others.push_back({"its last commit", std::exchange(work_.head, context_.start)});
                request.parent = context_.start.str();
            }
            files = commit_files(request, notes);
        }
        const auto stored = TRY(std::move(files));
        work_.files =
            TRY(with_files(context_.repository, stored, TRY(store_filtered(context_, notes)), context_.scratch));
        report(notes);
        return {};
    }

    Result<ObjectId> commit_files(const CommitFiles& request, std::vector<PathNote>& notes) {
        const auto committed =
            TRY(context_.collector.commit_files(request, notes, [this] { return quarantine_.get_ready(); }));
        auto files = TRY(ObjectId::parse(committed.commit.empty() ? request.parent : committed.commit));
        TRY(quarantine_.admit({files}, Quarantine::Holds::loose_files, request.reliance));
        if (committed.staged.empty()) return files;
        const auto staged = TRY(ObjectId::parse(committed.staged));
        if (TRY(passed(quarantine_.admit({staged}), "the staged files")))
            work_.others.push_back({"what was only staged", staged});
        return files;
    }

    // A task that ends while it only looks at another commit has not given up its own.
    Result<> return_to_branch() {
        if (!work_.is_off_branch || state_.is_midway || state_.branch_tip.empty()) return {};
        if (state_.unfinished == Unfinished::bisect) {
            if (work_.files != work_.head) work_.others.push_back({"the edits during a bisect", work_.files});
        } else if (work_.files != work_.head || !TRY(quarantine_.was_given(work_.head))) {
            return {};
        }
        const auto tip = TRY(ObjectId::parse(state_.branch_tip));
        if (!TRY(passed(quarantine_.admit({tip}), "the task's commits"))) {
            refused_ = state_.branch_tip;
            work_.head = work_.files = context_.start;
        } else if (TRY(is_ancestor(context_.repository.git, context_.first_head, tip))) {
            work_.head = work_.files = tip;
            work_.lacks_users_work = true;
        } else {
            work_.others.push_back({"rewritten", tip});
            work_.head = work_.files = context_.start;
        }
        work_.is_off_branch = false;
        return {};
    }

    Result<> take_merge_head() {
        if (state_.merge_head.empty()) return {};
        const auto other = TRY(ObjectId::parse(state_.merge_head));
        if (!TRY(passed(quarantine_.admit({other}), "the commits that it was merging"))) return {};
        if (TRY(merge_base(context_.repository.git, context_.start, other))) {
            work_.merge_head = other;
        } else {
            work_.others.push_back({"MERGE_HEAD", other});
        }
        return {};
    }

    Result<> take_worktree(const NamedCommit& worktree) {
        const auto what = "the commits of the worktree " + worktree.name;
        const auto head = TRY(ObjectId::parse(worktree.id));
        if (!TRY(passed(quarantine_.admit({head}), what))) return {};
        std::vector<PathNote> notes;
        const auto files =
            commit_files({.worktree = worktree.name, .parent = worktree.id, .reliance = Reliance::index}, notes);
        TRY(passed(files ? Result<>{} : Failure(files.error()), what));
        const auto is_lost = [](const PathNote& note) {
            return note.why != LeftOut::ignored && note.why != LeftOut::generated;
        };
        if (std::ranges::any_of(notes, is_lost))
            report_.leave_behind(fmt::format("some files of the worktree {} could not be saved", worktree.name));
        Strings ignored;
        for (const auto& note : notes) {
            if (note.why == LeftOut::ignored && !is_in_cache(note.path)) ignored.push_back(note.path);
        }
        if (!ignored.empty())
            report_.notices.push_back(
                fmt::format("ignored, so not saved with the worktree {}: {}", worktree.name, some_of(ignored)));
        const auto tip = files.value_or(head);
        if (tip != head ||
            !(TRY(is_ancestor(context_.repository.git, head, work_.head)) || TRY(quarantine_.was_given(head))))
            work_.others.push_back({"the worktree " + worktree.name, tip});
        return {};
    }

    Result<> take_held() {
        auto held = TRY(context_.collector.list_held(quarantine_.known()));
        if (!held.is_complete && !state_.is_damaged && refused_.empty())
            report_.leave_behind("some of the task's refs are damaged or too many, so their commits were not saved");
        std::erase_if(held.commits, [&](const NamedCommit& commit) { return commit.id == refused_; });
        std::vector<ObjectId> tips;
        tips.reserve(held.commits.size());
        for (const auto& commit : held.commits) tips.push_back(TRY(ObjectId::parse(commit.id)));
        const auto together = quarantine_.admit(tips);
        if (!together && tips.size() > most_admitted_singly) {
            TRY(passed(together, "the commits that are not on the branch"));
            return {};
        }
        for (const auto& commit : held.commits) {
            const auto& tip = tips.at(&commit - held.commits.data());
            const auto admitted = together ? together : quarantine_.admit({tip});
            // What was replaced on purpose may have been replaced for that very fault.
            if (!admitted && admitted.error().code == work_refused && commit.is_superseded) continue;
            if (TRY(passed(admitted, "the commits on " + commit.name)))
                work_.others.push_back({commit.name, tip, commit.is_superseded});
        }
        return take_tags(held.tags);
    }

    Result<> take_tags(const std::vector<NamedCommit>& tags) {
        std::vector<ObjectId> ids;
        ids.reserve(tags.size());
        for (const auto& tag : tags) ids.push_back(TRY(ObjectId::parse(tag.id)));
        if (!TRY(passed(quarantine_.admit(ids, Quarantine::Holds::tags), "the task's tags"))) return {};
        for (const auto& tag : tags)
            work_.others.push_back({.label = "the tag " + tag.name, .id = ids.at(&tag - tags.data()), .is_tag = true});
        return {};
    }

    void report(const std::vector<PathNote>& notes) {
        std::map<LeftOut, Strings> names;
        for (const auto& note : notes) {
            const auto path = context_.prefix() / note.path;
            if (note.why == LeftOut::ignored || note.why == LeftOut::generated) report_.ignored.push_back(path);
            if (note.why == LeftOut::half_moved) report_.half_moved.push_back(path);
            if (note.why != LeftOut::generated || !is_in_cache(path))
                names[note.why].push_back(path.str() + (note.why == LeftOut::unread ? "..." : ""));
        }
        if (names.contains(LeftOut::generated))
            report_.notices.push_back("not on the branch, as installed or generated folders: " +
                                      some_of(names[LeftOut::generated]));
        const auto& limits = context_.reader.limits();
        const std::map<LeftOut, std::string> reasons{
            {LeftOut::repository, "the history of repositories that the task made is not on the branch"},
            {LeftOut::submodule, "work inside a submodule that the task added or moved is not on the branch"},
            {LeftOut::refused, "not on the branch, since git refuses them"},
            {LeftOut::unread, "not on the branch, as too deep or unreadable"},
            {LeftOut::too_large, fmt::format("not on the branch, as past the limits of {} a file and {} in all",
                                             limits.one_file, limits.all_files)}};
        for (const auto& [why, reason] : reasons) {
            if (names.contains(why)) report_.leave_behind(reason + ": " + some_of(names[why]));
        }
    }

    const ImportContext& context_;
    ImportReport& report_;
    RepositoryState state_;
    Quarantine quarantine_;
    TaskWork work_;
    Reliance reliance_ = Reliance::nothing;
    std::string refused_;  // the task's head, if the quarantine refused it
};

}  // namespace

Result<TaskWork> collect_work(const ImportContext& context, const OpenRepository& repository, bool may_leave_start) {
    auto state = TRY(context.collector.open(repository));
    if (state.is_untouched) return TaskWork{context.start, context.start};
    return WorkCollector(context, std::move(state)).run(may_leave_start);
}

}  // namespace berm
