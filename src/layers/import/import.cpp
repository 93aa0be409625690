#include "layers/import/import.hpp"

#include "base/tree.hpp"
#include "git/merging.hpp"
#include "git/restorer.hpp"
#include "git/shared_config.hpp"
#include "layers/frozen.hpp"
#include "layers/import/task_work.hpp"
#include "layers/import/users_work.hpp"
#include "layers/private_git.hpp"

namespace berm {
namespace {

Path start_directory_in_collector(const Path& prefix) {
    return borrowed_objects_path(prefix).str() + "-start";
}

class Importer {
public:
    Importer(const Path& project, protocol::ExportLink& collector, const ImportRequest& request)
        : project_(project),
          reader_(collector, request.limits),
          collector_(collector, reader_.limits()),
          request_(request) {}

    Result<ObjectId> import_repository(const Repository& repository, const GivenRepository& given) {
        const SourceLayer layer{request_.store.path_of(given.layer), given.prefix};
        const auto submodules = TRY(import_submodules(repository, layer));

        std::map<ObjectId, ObjectId> trees;
        const auto scratch = TRY(ScratchFolder::make_in(request_.store.scratch()));
        TRY(make_folders(scratch.path() / "empty"));
        const bool is_project = given.prefix.empty();
        const auto& uncommitted = request_.given.uncommitted;
        const auto& first_head = is_project && uncommitted ? uncommitted->shown.base : given.start;
        ImportContext context{repository, reader_, collector_,  layer,          {layer.objects()}, given.start,
                              first_head, trees,   given.bases, scratch.path(), report_,           request_.git};
        if (!given.bases_layer.empty())
            context.given_objects.push_back(objects_of_bases(request_.store, given.bases_layer));
        auto found = TRY(collect_work(context, description_of(repository, given), !given.stands_for));
        const auto view = is_project
                              ? request_.given.view()
                              : CheckoutView{{given.start, given.start}, {given.real_start(), given.real_start()}};
        if (found.head == given.start) found.head = view.shown.base;
        const Work seen{found.head, found.files};
        const auto users_rest = is_project ? TRY(tell_users_work_apart(context, request_.given, found)) : std::nullopt;
        const auto files = TRY(with_submodules(context, found.files, submodules));

        auto tip = found.head;
        if (files != tip || found.merge_head) {
            const auto tree = TRY(context.tree_of(files));
            NewCommit closing{tree, tip, request_.message};
            if (found.merge_head) closing.merged = {*found.merge_head};
            if (found.merge_head || tree != TRY(context.tree_of(tip))) tip = TRY(make_commit(repository, closing));
        }
        ImportedWork work{given.prefix,        given.real_start(), tip,  std::move(found.others),
                          found.is_off_branch, found.is_midway,    seen, users_rest,
                          tip != found.head};
        if (!hidden_.empty() || view.shown.tip != view.real.tip) TRY(restore_hidden(context, view, found.head, work));
        if (is_project && work.is_closed && work.tip == tip && !found.merge_head) work.sole_parent = found.head;
        done_.push_back(std::move(work));
        return done_.back().tip;
    }

    Imported take() { return {std::move(done_), std::move(report_)}; }

private:
    struct Submodule {
        Path path;
        ObjectId commit;                   // that the result must name
        std::optional<ObjectId> only_for;  // if set, just in place of this one
    };

    [[nodiscard]] protocol::OpenRepository description_of(const Repository& repository,
                                                          const GivenRepository& given) const {
        const auto& filters = repository.config.filters();
        Strings objects{borrowed_objects_path(given.prefix).str()};
        if (!given.bases_layer.empty()) objects.emplace_back(borrowed_bases_path);
        const auto& uncommitted = given.prefix.empty() ? request_.given.uncommitted : std::nullopt;
        return {.git = request_.git.program.str(),
                .prefix = given.prefix.str(),
                .start = given.start.str(),
                .branch_ref = "refs/heads/" + request_.branch,
                .start_directory = start_directory_in_collector(given.prefix).str(),
                .given_objects = objects,
                .config = config_without_filters(repository.config),
                .ignore_rules = personal_ignore_rules(repository),
                .attributes =
                    contents_of(personal_git_file(repository.config.get_trusted("core.attributesfile"), "attributes")),
                .filters = {filters.begin(), filters.end()},
                .carried = names_of(request_.given.carried),
                .is_whole = request_.is_whole,
                .places = request_.places,
                .first_head = uncommitted ? uncommitted->shown.base.str() : "",
                .first_index = uncommitted ? request_.given.staged.value_or(uncommitted->shown.base).str() : ""};
    }

    Result<std::vector<Submodule>> import_submodules(const Repository& outer, const SourceLayer& layer) {
        std::vector<Submodule> found;
        const auto& all = request_.given.repositories;
        for (const auto& [path, recorded] : layer.submodules()) {
            const auto prefix = layer.prefix / path;
            const auto given = std::ranges::find(all, prefix, &GivenRepository::prefix);
            if (given == all.end() || !exists(project_ / prefix / ".git")) {
                if (const auto listing = TRY(reader_.list({prefix})).front(); listing && !listing->empty())
                    report_.leave_behind(fmt::format(
                        "the edits in the submodule {} are not on the branch: it is not checked out on the host",
                        prefix));
                continue;
            }
            const auto repository = TRY(outer.related(project_ / prefix));
            auto tip = TRY(import_repository(repository, *given));
            if (tip == given->real_start()) {
                // `git add -A` records the commit that holds the user's uncommitted work there.
                if (given->start != recorded) found.push_back({path, recorded, given->start});
                continue;
            }
            if (given->real_start() != recorded && TRY(is_ancestor(repository.git, given->real_start(), tip)))
                tip = TRY(without_users_edits(repository, recorded));
            found.push_back({path, tip});
        }
        if (!layer.submodules().empty()) TRY(note_absorbed_history(layer.prefix / ".git/modules"));
        return found;
    }

    // git moves a removed submodule's git directory to .git/modules, where the collector does not look.
    Result<> note_absorbed_history(const Path& modules) {
        constexpr int deepest_object = 10;
        const auto is_object = [](const LayerFile& file) {
            return file.path.parent().parent().name() == "objects" && file.path.parent().name() != "info";
        };
        if (std::ranges::any_of(TRY(reader_.list_files(modules, deepest_object)), is_object))
            report_.leave_behind(fmt::format("a submodule's commits are only in {}", modules));
        return {};
    }

    static Result<ObjectId> with_submodules(const ImportContext& context, const ObjectId& files,
                                            const std::vector<Submodule>& submodules) {
        std::vector<Change> changes;
        for (const auto& [path, commit, only_for] : submodules) {
            const auto entry = TRY(context.repository.git.run(
                {"--literal-pathspecs", "ls-tree", "--full-tree", files.str(), "--", path.str()}));
            const auto names = [&](const ObjectId& id) {
                return entry.starts_with(fmt::format("{} commit {}", gitlink_mode, id));
            };
            if (entry.starts_with(gitlink_mode) && !names(commit) && (!only_for || names(*only_for)))
                changes.push_back({'M', path, std::string(gitlink_mode), commit.str()});
        }
        return with_files(context.repository, files, changes, context.scratch);
    }

    Result<> restore_hidden(const ImportContext& context, const CheckoutView& view, const ObjectId& committed,
                            ImportedWork& work) {
        for (const auto& given : request_.given.repositories) {
            if (given.stands_for) gitlinks_[given.start.str()] = std::nullopt;
        }
        auto restorer =
            TRY(Restorer::for_hidden(context.for_restorer(), {view.shown.tip, view.real.tip}, hidden_, gitlinks_));
        if (view.shown.base != view.shown.tip) {
            // Commits on the user's HEAD must not gain the uncommitted edits of hidden files.
            auto on_head = TRY(
                Restorer::for_hidden(context.for_restorer(), {view.shown.base, view.real.base}, hidden_, gitlinks_));
            if (work.users_rest) work.users_rest->base = TRY(on_head.restore(work.users_rest->base));
            restorer.follow(on_head);
            if (work.users_rest) work.users_rest->tip = TRY(restorer.restore(work.users_rest->tip));
        }
        if (const auto written = TRY(restorer.written_by(work.tip)); !written.empty())
            report_.leave_behind("not on the branch, since hidden paths do not change: " + some_of(written));
        work.tip = TRY(restorer.restore(work.tip));
        // What the task left uncommitted may have been hidden paths alone.
        const auto& git = context.repository.git;
        if (const auto own = TRY(restorer.restore(committed)); TRY(tree_of(git, own)) == TRY(tree_of(git, work.tip)))
            work.tip = own;
        for (auto& other : work.others) other.id = TRY(restorer.restore(other.id));
        restorer.add_own_to(gitlinks_);
        return {};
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

    const Path& project_;
    LayerReader reader_;
    CollectorLink collector_;
    const ImportRequest& request_;
    const Globs hidden_{request_.given.hidden};
    Restorer::Gitlinks gitlinks_;
    ImportReport report_;
    std::vector<ImportedWork> done_;
};

}  // namespace

WorkspacePlan layers_for_collector(const LayerStore& store, const Given& given) {
    WorkspacePlan plan;
    for (const auto& repository : given.repositories) {
        const SourceLayer layer{store.path_of(repository.layer), repository.prefix};
        const auto stack = stack_of_source(store, repository.layer, repository.prefix);
        plan.layers.insert(plan.layers.begin(), stack.begin(), stack.end());
        plan.object_stores.emplace_back(layer.objects(), borrowed_objects_path(repository.prefix));
        plan.object_stores.emplace_back(layer.index().parent(), start_directory_in_collector(repository.prefix));
        if (!repository.bases_layer.empty())
            plan.object_stores.emplace_back(objects_of_bases(store, repository.bases_layer), borrowed_bases_path);
    }
    // The task may have committed a carried file without writing it.
    for (const auto& id : given.carried_layers) plan.layers.push_back(store.path_of(id) / "files");
    return plan;
}

Result<Imported> import_work(const Repository& repository, protocol::ExportLink& collector,
                             const ImportRequest& request) {
    Importer importer(repository.top, collector, request);
    TRY(importer.import_repository(repository, request.given.repositories.at(0)));
    return importer.take();
}

}  // namespace berm
