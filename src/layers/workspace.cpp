#include "layers/workspace.hpp"

#include <future>
#include <span>

#include "base/tree.hpp"
#include "boundary/view/secret_files.hpp"
#include "git/snapshot.hpp"
#include "git/status_memo.hpp"
#include "git/uncommitted.hpp"
#include "layers/carried_layer.hpp"
#include "layers/frozen.hpp"
#include "layers/hidden.hpp"
#include "layers/index_file.hpp"
#include "layers/private_git.hpp"
#include "layers/setup_layer.hpp"
#include "layers/uncommitted_layer.hpp"

namespace berm {
namespace {

// Untracked secrets and hidden files stay out of the start commit too, which the task's branch is built on. Returns the
// secrets.
std::vector<Path> leave_out_untracked(const Path& top, const Path& prefix, const Globs& hidden, Checkout& checkout) {
    auto secrets = leave_out_secrets(top, checkout);
    if (hidden.empty()) return secrets;
    const std::set<Path> untracked(checkout.untracked.begin(), checkout.untracked.end());
    std::erase_if(checkout.edited,
                  [&](const Path& path) { return untracked.contains(path) && hidden.match(prefix / path); });
    return secrets;
}

class Preparation {
public:
    Preparation(LayerStore& store, const Path& project, const WorkspaceRequest& request)
        : store_(store), project_(project), request_(request), stamps_(project, store.memos()) {}

    Result<> add_repository(const Repository& repository, const Path& prefix, const std::optional<ObjectId>& from) {
        auto checkout = TRY(look_at_checkout(repository, prefix, from));
        for (const auto& path : leave_out_untracked(repository.top, prefix, request_.hidden, checkout))
            secrets_.push_back(prefix / path);
        const auto real_start = from ? *from : TRY(start_of(repository, prefix, checkout));
        auto start = TRY(without_hidden(store_, repository, prefix, real_start, request_.hidden));
        auto head = start;
        const auto real_head = TRY(head_beneath(repository, prefix, checkout, real_start));
        if (real_head) {
            head = TRY(without_hidden(store_, repository, prefix, *real_head, request_.hidden));
            if (start != real_start) start = TRY(with_parent(repository, start, head, uncommitted_subject));
            workspace_.given.uncommitted = {{head, start}, {*real_head, real_start}};
        }
        const bool is_made_up = start != real_start;
        if (is_made_up)
            notice("the history{} had hidden files, so the task saw one commit in its place",
                   prefix.empty() ? "" : " of " + prefix.str());
        const auto id = TRY(ensure_source_layer(store_, repository, prefix, start));
        const SourceLayer layer{store_.path_of(id), prefix};

        auto& plan = workspace_.plan;
        const auto stack = stack_of_source(store_, id, prefix);
        plan.layers.insert(plan.layers.begin(), stack.begin(), stack.end());
        plan.object_stores.emplace_back(layer.objects(), borrowed_objects_path(prefix));
        if (real_head) {
            auto staged = TRY(staged_commit(store_, repository, {head, start}, checkout, request_.hidden));
            index_layer_ = TRY(ensure_index_layer(store_, repository, id, {head, start}, staged));
            workspace_.given.staged = std::move(staged);
        }
        const auto bases = TRY(branches_for(repository, prefix, checkout, from, is_made_up));
        if (!bases.layer.empty())
            plan.object_stores.emplace_back(objects_of_bases(store_, bases.layer), borrowed_bases_path);
        append(plan.seeds, private_git_files(repository, layer, head, request_.branch, bases));
        workspace_.given.repositories.push_back(
            {prefix, start, id, is_made_up ? std::optional(real_start) : std::nullopt, bases.tips, bases.layer});
        append(plan.frozen, TRY(frozen_roots(store_, repository.git, prefix, start, request_.frozen)));
        warn_of_tracked_secrets(layer);
        if (std::ranges::any_of(request_.requested, [&](const Path& path) { return is_folder(project_ / path); }))
            TRY(align_times(repository, layer, start));

        for (const auto& path : checkout.ignored) ignored_.push_back(prefix / path);
        for (const auto& path : checkout.nested_repositories) {
            notice("{} was left out: it is a repository of its own, and not a submodule", prefix / path);
        }
        for (const auto& [path, commit] : layer.submodules())
            TRY(add_submodule(repository, prefix / path, from ? std::optional(commit) : std::nullopt));
        return {};
    }

    Result<Workspace> finish() {
        stamps_.await();
        auto carried = find_dependencies(project_, ignored_);
        // At another commit, a path that the checkout ignores may be tracked.
        if (request_.from)
            std::erase_if(carried, [&](const Carried& item) { return in_source(item.path).has_value(); });
        if (!request_.carries_dependencies)
            std::erase_if(carried, [&](const Carried& item) { return is_folder(project_ / item.root); });
        if (!request_.carries_files) carried.clear();
        if (request_.set_up) TRY(add_setup(carried));
        append(ignored_, secrets_);
        for (const auto& path : request_.requested) {
            if (request_.hidden.match(path, is_folder(project_ / path))) {
                notice("{} stays hidden, though it was asked for with --copy or --carry", path);
                continue;
            }
            const auto known = carried.size();
            for (const auto& ignored : ignored_) {
                if (ignored.contains(path) || path.contains(ignored)) {
                    const auto& inner = ignored.contains(path) ? path : ignored;
                    carried.push_back({inner, inner, true});
                }
            }
            if (carried.size() == known) notice("{} needs no --carry or --copy: git does not ignore it", path);
        }
        auto& given = workspace_.given;
        given.carried_layers = TRY(ensure_carried_layers(store_, project_, carried, request_.hidden, stamps_));
        given.hidden = request_.hidden.lines();
        if (index_layer_) given.carried_layers.push_back(*index_layer_);
        if (!timed_.empty()) given.carried_layers.push_back(TRY(ensure_timed_layer(store_, project_, timed_)));
        std::vector<Path> layers;
        layers.reserve(given.carried_layers.size() + workspace_.plan.layers.size());
        for (const auto& id : given.carried_layers) layers.push_back(store_.path_of(id) / "files");
        append(layers, workspace_.plan.layers);
        if (setup_) {
            const auto above_source = layers.begin() + std::ssize(given.carried_layers);
            layers.insert(setup_goes_beneath_ ? layers.end() : above_source, workspace_.plan.setup / "files");
            given.carried_layers.push_back(*setup_);
        }
        workspace_.plan.layers = std::move(layers);
        for (const auto& item : carried) given.carried.push_back(item.path);
        ignore_secrets();
        name_secrets_left_out();
        return std::move(workspace_);
    }

private:
    template <class... Args>
    void notice(fmt::format_string<Args...> format, Args&&... args) {
        workspace_.notices.push_back(fmt::format(format, std::forward<Args>(args)...));
    }

    Result<Checkout> look_at_checkout(const Repository& repository, const Path& prefix,
                                      const std::optional<ObjectId>& from) {
        const auto look = [&] {
            return recall_checkout(repository, from ? Wanted::names : Wanted::everything, store_.memos());
        };
        if (exists(store_.memos()) || !request_.hidden.empty()) return look();
        // With nothing cached, the committed files must be copied whatever git's status says.
        auto looking = std::async(look);
        if (const auto commit = from ? from : TRY(find_commit(repository.git, "HEAD")))
            TRY(ensure_source_layer(store_, repository, prefix, *commit));
        return looking.get();
    }

    Result<BaseBranches> branches_for(const Repository& repository, const Path& prefix, const Checkout& checkout,
                                      const std::optional<ObjectId>& from, bool is_made_up) {
        const auto committed = from ? from : checkout.head;
        if (prefix.empty()) workspace_.started_on = checkout.branch;
        if (is_made_up || !committed) return BaseBranches{};
        if (!prefix.empty() || !request_.base_branches) {
            if (from || checkout.branch.empty()) return BaseBranches{};
            return BaseBranches{fmt::format("{} refs/heads/{}\n", *committed, checkout.branch)};
        }
        auto wish = *request_.base_branches;
        wish.started_on = wish.started_on.value_or(checkout.branch);
        auto bases = TRY(find_base_branches(store_, repository, *committed, wish, request_.hidden));
        if (!bases.withheld.empty())
            notice("the task does not see these branches, since their history has hidden files: {}",
                   some_of(bases.withheld));
        return bases;
    }

    // Nothing unless `start` is a commit of uncommitted work that the task is to see as such.
    Result<std::optional<ObjectId>> head_beneath(const Repository& repository, const Path& prefix,
                                                 const Checkout& checkout, const ObjectId& start) const {
        if (!request_.shows_uncommitted || !prefix.empty()) return std::nullopt;
        const auto head = request_.from ? TRY(committed_part_of(repository.git, start)) : checkout.head;
        return head == start ? std::nullopt : head;
    }

    void warn_of_tracked_secrets(const SourceLayer& layer) {
        constexpr std::size_t most_looked_at = 100;
        const auto listed = layer.secret_names();
        const auto names = split(listed, '\0');
        Strings found;
        for (const auto name : std::span(names).first(std::min(names.size(), most_looked_at))) {
            const auto path = layer.prefix / name;
            if (const auto file = in_source(path); file && looks_secret(*file)) found.push_back(path.str());
        }
        if (!found.empty())
            notice("tracked by git, so the task can read what looks like a secret: {} (--hide keeps one out)",
                   some_of(found));
    }

    Result<ObjectId> start_of(const Repository& repository, const Path& prefix, const Checkout& checkout) {
        if (checkout.head && checkout.is_clean()) return *checkout.head;
        auto snapshot = TRY(commit_of_checkout(repository, checkout, store_.scratch()));
        append(workspace_.notices, snapshot.notices);
        // Uncommitted work changes all the time. Each state of it then costs only its difference from HEAD.
        if (checkout.head && snapshot.commit != checkout.head && request_.hidden.empty())
            TRY(ensure_source_layer(store_, repository, prefix, snapshot.commit, checkout.head));
        return snapshot.commit;
    }

    Result<> add_submodule(const Repository& outer, const Path& prefix, const std::optional<ObjectId>& from) {
        if (!exists(project_ / prefix / ".git")) return {};  // as in the checkout, it is an empty folder
        const auto submodule = outer.related(project_ / prefix);
        if (submodule && (!from || TRY(find_commit(submodule->git, from->str()))))
            return add_repository(*submodule, prefix, from);
        notice("the submodule {} is empty inside: {}. `git submodule update` mends that", prefix,
               submodule ? "its commit has not been fetched" : submodule.error().message);
        return {};
    }

    [[nodiscard]] std::optional<Path> in_source(const Path& path) const {
        return find_in_layers(workspace_.plan.layers, path);
    }

    // What setup installed takes the place of the checkout's own copy.
    Result<> add_setup(std::vector<Carried>& carried) {
        auto& given = workspace_.given;
        auto& plan = workspace_.plan;
        setup_ = TRY(request_.set_up(given.repositories.front().real_start()));
        plan.setup = store_.path_of(*setup_);
        given.carried = roots_of_setup(plan.setup);
        std::erase_if(carried, [&](const Carried& item) {
            return std::ranges::any_of(
                given.carried, [&](const Path& root) { return root.contains(item.root) || item.root.contains(root); });
        });
        // A tracked file always wins over a file that setup made. Otherwise setup's layer goes on top, since a source
        // layer hides the paths that earlier commits had.
        setup_goes_beneath_ = would_shadow(given.carried, plan.layers);
        return {};
    }

    // Carried build output was made from the checkout, and build tools go by times. So a file that equals the
    // checkout's takes its time, and any other must look new, or the user's code would run in place of the task's.
    Result<> align_times(const Repository& repository, const SourceLayer& layer, const ObjectId& start) {
        const auto differing =
            TRY(repository.git.run({"diff-index", "--name-only", "-z", "--ignore-submodules", start.str()}));
        const auto listed = split(differing, '\0');
        const std::set<std::string_view> suspects(listed.begin(), listed.end());
        const auto tracked = TRY(IndexFile::open(layer.index(), start.size()));
        for (const auto& entry : tracked.entries()) {
            const auto name = entry.path;
            const auto path = layer.prefix / name;
            const auto source = in_source(path);
            const auto cached = source ? status_of(*source) : std::nullopt;
            if (!source || !cached || !S_ISREG(cached->st_mode)) continue;
            const auto users = status_of(project_ / path);
            // git lists every file that is not staged as it stands, equal or not.
            if (users && S_ISREG(users->st_mode) &&
                (!suspects.contains(name) || contents_of(*source) == contents_of(project_ / path))) {
                timed_.push_back({path, *source, users->st_mtim});
            } else {
                workspace_.plan.seeds.push_back({path, TRY(read_file(*source)), cached->st_mode & 0777});
            }
        }
        return {};
    }

    // A secret that was passed in must not reach the branch with `git add -A`.
    void ignore_secrets() {
        for (const auto& path : secrets_) {
            if (!contains(workspace_.given.carried, path) || contains(path.str(), '\n')) continue;
            const auto& given = workspace_.given.repositories;
            const auto& prefix = last_where(given, [&](const auto& one) { return one.prefix.contains(path); })->prefix;
            auto& seeds = workspace_.plan.seeds;
            auto seed = std::ranges::find(seeds, prefix / ".git/info/exclude", &PlannedFile::path);
            if (seed == seeds.end()) seed = seeds.insert(seed, {prefix / ".git/info/exclude"});
            seed->content += Globs::exactly(path.relative_to(prefix)) + "\n";
        }
    }

    void name_secrets_left_out() {
        Strings left_out;
        for (const auto& path : ignored_) {
            const auto brings = [&](const Path& root) { return root.contains(path); };
            if ((is_env_file(path) || contains(secrets_, path)) && !request_.hidden.match(path) &&
                !contains(request_.env_files, real_path(project_ / path).value_or("").str()) &&
                std::ranges::none_of(workspace_.given.carried, brings))
                left_out.push_back(path.str());
        }
        if (!left_out.empty()) workspace_.notices.push_back(notice_of_secrets_left_out(left_out));
    }

    LayerStore& store_;
    const Path& project_;
    const WorkspaceRequest& request_;
    CarriedStamps stamps_;
    Workspace workspace_;
    std::vector<Path> ignored_;
    std::vector<Path> secrets_;  // untracked
    std::vector<TimedFile> timed_;
    std::optional<LayerId> index_layer_;
    std::optional<LayerId> setup_;
    bool setup_goes_beneath_ = false;
};

}  // namespace

CheckoutView Given::view() const {
    if (synced) return synced->view;
    const auto& own = repositories.at(0);
    return uncommitted.value_or(CheckoutView{{own.start, own.start}, {own.real_start(), own.real_start()}});
}

Result<Work> present_state(const LayerStore& store, const Repository& repository, const Globs& hidden) {
    const auto steady = hold_steady(repository);
    auto checkout = TRY(inspect_checkout(repository));
    leave_out_untracked(repository.top, {}, hidden, checkout);
    const auto files = TRY(commit_of_checkout(repository, checkout, store.scratch())).commit;
    return Work{checkout.head.value_or(files), files};
}

Result<Workspace> prepare_workspace(LayerStore& store, const Repository& repository, const WorkspaceRequest& request) {
    Preparation preparation(store, repository.top, request);
    auto steady = hold_steady(repository);
    TRY(preparation.add_repository(repository, {}, request.from));
    steady.close();
    return preparation.finish();
}

}  // namespace berm
