#include "workspace/import/import.hpp"

#include "base/tree.hpp"
#include "workspace/import/commits.hpp"
#include "workspace/import/restorer.hpp"
#include "workspace/import/tree_builder.hpp"
#include "workspace/merging.hpp"

namespace berm {
namespace {

// Then a file's absence no longer means that it was deleted.
Result<bool> has_narrowed_checkout(const ImportContext& context) {
    const auto patterns = context.prefix() / ".git/info/sparse-checkout";
    const auto files = TRY(context.reader.list_files(patterns.parent(), 1));
    const auto found = std::ranges::find(files, patterns, &LayerFile::path);
    return found != files.end() && TRY(context.reader.read_text(*found, mebibytes(1).count)) !=
                                       contents_of(context.given.git_files() / patterns);
}

class Importer {
public:
    Importer(const Path& project, LayerReader& reader, const ImportRequest& request)
        : project_(project), reader_(reader), request_(request) {}

    Result<ObjectId> import_repository(const Repository& repository, const GivenRepository& given, bool whole) {
        const auto scratch = TRY(ScratchFolder::make_in(request_.store.scratch()));
        const SourceLayer layer{request_.store.path_of(given.layer), given.prefix};
        const ImportContext context{repository, reader_, layer, given.start, request_.branch, scratch.path(), report_};
        auto builder = TRY(TreeBuilder::open(context));
        auto commits = TRY(import_commits(context));

        SurveyRules rules{.tracked = builder.tracked(), .carried = request_.given.carried};
        const auto committed = TRY(changes_between(repository.git, given.start, commits.head));
        for (const auto& change : committed) {
            if (change.kind == 'D') {
                rules.untracked.insert(change.path);
                continue;
            }
            rules.committed.insert(change.path.str());
            if (is_known_only_from_commits(builder.tracked(), given.prefix, change))
                builder.set(change.path, {change.mode, change.object});
        }
        auto survey = TRY(survey_layer(context, rules, whole));
        if (!survey.removed.empty() && TRY(has_narrowed_checkout(context))) {
            report_.notices.emplace_back(
                "the task changed its sparse checkout, so only deletions that it committed count");
            std::erase_if(survey.removed, [&](const Path& path) { return !rules.untracked.contains(path); });
            for (const auto& change : committed) {
                if (change.kind != 'D') builder.set(change.path, {change.mode, change.object});
            }
        }
        for (const auto& folder : survey.submodules) {
            const auto recorded =
                TRY(ObjectId::parse(builder.tracked().find(folder.path).value_or(TrackedFile{}).object));
            if (const auto tip =
                    TRY(import_submodule(repository, {given.prefix / folder.path, folder.whole}, recorded))) {
                builder.set(folder.path, {std::string(gitlink_mode), tip->str()});
            }
        }

        auto tip = commits.head;
        const bool untouched =
            survey.written.empty() && survey.removed.empty() && survey.submodules.empty() && tip == given.start;
        if (!untouched) {
            const auto tree = TRY(builder.write_tree(survey));
            if (tree.after != (tip == given.start ? tree.before : TRY(tree_of(repository.git, tip))))
                tip = TRY(make_commit(repository, {tree.after, tip, request_.message}));
        }
        ImportedWork work{given.prefix, given.real_start(), tip, std::move(commits.others)};
        if (!hidden_.empty()) TRY(restore_hidden(context, commits.head, work));
        done_.push_back(std::move(work));
        for (const auto& file : commits.midway ? survey.written : std::vector<LayerFile>{})
            done_.back().maybe_conflicted.push_back(file.path.str());
        return done_.back().tip;
    }

    Imported take() { return {std::move(done_), std::move(report_.notices), report_.left_work_behind}; }

private:
    Result<> restore_hidden(const ImportContext& context, const ObjectId& committed, ImportedWork& work) {
        for (const auto& given : request_.given.repositories) {
            if (given.stands_for) gitlinks_[given.start.str()] = std::nullopt;
        }
        auto restorer = TRY(Restorer::open(context, work.start, hidden_, gitlinks_));
        if (const auto written = TRY(restorer.written_by(work.tip)); !written.empty())
            report_.leave_behind("not on the branch, since hidden paths do not change: " + some_of(written));
        work.tip = TRY(restorer.restore(work.tip));
        // What the task left uncommitted may have been hidden paths alone.
        const auto& git = context.repository.git;
        if (const auto own = TRY(restorer.restore(committed)); TRY(tree_of(git, own)) == TRY(tree_of(git, work.tip)))
            work.tip = own;
        for (auto& [label, tip] : work.others) tip = TRY(restorer.restore(tip));
        restorer.add_own_to(gitlinks_);
        return {};
    }

    // In no layer: a carried file that the task committed, and a submodule or sparse file that it changed without
    // having it.
    [[nodiscard]] bool is_known_only_from_commits(const Tracked& tracked, const Path& prefix,
                                                  const Change& change) const {
        const auto path = prefix / change.path;
        if (change.mode == gitlink_mode)
            return change.kind == 'M' && tracked.find(change.path) && find_given(path) == nullptr;
        if (const auto file = tracked.find(change.path)) return file->sparse;
        return std::ranges::any_of(request_.given.carried, [&](const Path& root) { return root.contains(path); });
    }

    [[nodiscard]] const GivenRepository* find_given(const Path& prefix) const {
        const auto& all = request_.given.repositories;
        const auto found = std::ranges::find(all, prefix, &GivenRepository::prefix);
        return found == all.end() ? nullptr : &*found;
    }

    // The project will name the submodule's commit, and that must not carry what the user had left uncommitted there.
    Result<ObjectId> without_users_edits(const Repository& submodule, const ObjectId& recorded) {
        auto& work = done_.back();
        const auto replayed =
            TRY(replay(submodule, {work.start, work.tip}, recorded, {.squashed_message = request_.message}));
        if (replayed.conflicts.empty()) {
            work.start = recorded;
            work.tip = replayed.tip;
        } else {
            report_.notices.push_back(
                fmt::format("the commits in the submodule {} include your own uncommitted work there", work.prefix));
        }
        return work.tip;
    }

    // The submodule's new commit, if it has one.
    Result<std::optional<ObjectId>> import_submodule(const Repository& outer, const LayerFolder& folder,
                                                     const ObjectId& recorded) {
        const auto* given = find_given(folder.path);
        const auto repository =
            given != nullptr ? outer.related(project_ / folder.path) : fail("it is not checked out on the host");
        if (repository) {
            const auto tip = TRY(import_repository(*repository, *given, folder.whole));
            if (tip == given->real_start()) return std::nullopt;
            return std::optional(given->real_start() == recorded ? tip
                                                                 : TRY(without_users_edits(*repository, recorded)));
        }
        const auto listing = TRY(reader_.list({folder.path})).front();
        if (!listing || !listing->empty()) {
            report_.leave_behind(fmt::format("the edits in the submodule {} are not on the branch: {}", folder.path,
                                             repository.error().message));
        }
        return std::nullopt;
    }

    const Path& project_;
    LayerReader& reader_;
    const ImportRequest& request_;
    const Globs hidden_{request_.given.hidden};
    Restorer::Gitlinks gitlinks_;
    ImportReport report_;
    std::vector<ImportedWork> done_;
};

}  // namespace

Result<Imported> import_work(const Repository& repository, LayerReader& reader, const ImportRequest& request) {
    Importer importer(repository.top, reader, request);
    TRY(importer.import_repository(repository, request.given.repositories.at(0), request.whole));
    return importer.take();
}

}  // namespace berm
