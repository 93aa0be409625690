#include "laptop/git/redactor.hpp"

#include "base/console.hpp"
#include "base/digest.hpp"
#include "base/tree.hpp"
#include "git/restorer.hpp"
#include "git/uncommitted.hpp"
#include "laptop/git/hidden_history.hpp"
#include "laptop/git/own_refs.hpp"

namespace berm::laptop {

Redactor::Redactor(Repository repository, const Note& note, Path prefix, const std::vector<Strings>& hidden,
                   Path scratch)
    : repository_(std::move(repository)),
      refs_(note.ref_prefix()),
      salt_(note.salt),
      memos_(note.folder),
      prefix_(std::move(prefix)),
      hidden_(hidden.begin(), hidden.end()),
      scratch_(std::move(scratch)) {}

void Redactor::add_submodule(const Path& path, Redactor& inner, bool is_redacted) {
    submodules_.push_back(&inner);
    if (is_redacted) redacted_submodules_.emplace(path, &inner);
}

bool Redactor::hides(const Path& path, bool is_folder) const {
    return std::ranges::any_of(hidden_,
                               [&](const Globs& list) { return list.match(prefix_ / path, is_folder).has_value(); });
}

std::string Redactor::rules() const {
    Strings all{salt_, prefix_.str()};
    for (const auto& list : hidden_) all.push_back(join(list.lines(), "\n"));
    for (const auto& [path, inner] : redacted_submodules_) all.push_back(path.str());
    return digest_of(all);
}

Result<std::set<std::string>> Redactor::tainted(const Strings& commits) const {
    if (hidden_.empty()) return std::set<std::string>{};
    // Deepening a shallow clone brings history that has not been looked at.
    const auto memo = digest_of({rules(), contents_of(repository_.common_directory / "shallow")});
    // A path may be a submodule's, which a pattern for folders hides.
    const auto differs = [this](const Path& path) { return hides(path, true) || redacted_submodules_.contains(path); };
    return with_hidden_history(repository_.git, commits, differs, memos_ / ("history-" + memo));
}

Result<> Redactor::load_pairs() {
    if (std::exchange(has_pairs_loaded_, true)) return {};
    for (const auto& [name, real] : TRY(list_refs(repository_.git, {refs_ + "real"}))) {
        const Path ref = name;
        pairs_.push_back({ref.parent().name(), TRY(ObjectId::parse(ref.name())), real});
    }
    return {};
}

Result<> Redactor::add_pairs(const std::vector<Pair>& pairs) {
    std::string orders;
    for (const auto& [digest, rigs, real] : pairs)
        orders += fmt::format("update {0}real/{1}/{2} {3}\nupdate {0}made-up/{2} {2}\n", refs_, digest, rigs, real);
    TRY(update_own_refs(repository_, "berm", orders));
    append(pairs_, pairs);
    return {};
}

Result<std::vector<ObjectId>> Redactor::latest_beneath(const std::string& refs, const ObjectId& commit) const {
    const auto& git = repository_.git;
    const auto ancestors = TRY(git.run({"for-each-ref", "--format=%(objectname)", "--merged=" + commit.str(), refs}));
    Strings arguments{"merge-base", "--independent"};
    for (const auto id : split(ancestors, '\n')) arguments.emplace_back(id);
    const auto listing = ancestors.empty() ? "" : TRY(git.run(arguments));
    std::vector<ObjectId> latest;
    for (const auto id : split(listing, '\n')) latest.push_back(TRY(ObjectId::parse(id)));
    return latest;
}

Result<ObjectId> Redactor::tree_for_rig(const ObjectId& real, const std::optional<Work>& parent) {
    const auto& git = repository_.git;
    std::vector<Change> shown;
    for (auto& change : TRY(parent ? changes_between(git, parent->base, real) : files_of(git, real))) {
        const bool is_submodule = change.mode == gitlink_mode;
        if (change.kind != 'D' && hides(change.path, is_submodule)) change = {'D', change.path, "0", real.str()};
        if (const auto inner = redacted_submodules_.find(change.path);
            change.kind != 'D' && is_submodule && inner != redacted_submodules_.end()) {
            if (const auto commit = TRY(find_commit(inner->second->repository_.git, change.object)))
                change.object = TRY(inner->second->for_rig(*commit)).str();
        }
        shown.push_back(std::move(change));
    }
    const auto folder = TRY(ScratchFolder::make_in(scratch_));
    return tree_with(git.with_index(folder.path() / "index"), parent ? std::optional(parent->tip) : std::nullopt,
                     shown);
}

Result<std::optional<ObjectId>> Redactor::earlier_for_rig(const ObjectId& real) {
    TRY(load_pairs());
    const auto present = rules();
    const auto* pair = last_where(pairs_, [&](const Pair& one) { return one.real == real && one.rules == present; });
    return pair != nullptr ? std::optional(pair->rigs) : std::nullopt;
}

Result<ObjectId> Redactor::for_rig(const ObjectId& real) {
    if (hidden_.empty()) return real;
    if (const auto earlier = TRY(earlier_for_rig(real))) return *earlier;
    if (!TRY(tainted({real.str()})).contains(real.str())) return real;
    // The mark keeps two commits apart that differ only in hidden files.
    return make_up(real, {real,
                          {},
                          fmt::format("The project without its hidden files\n\n{}", digest_of({salt_, real.str()})),
                          TRY(fixed_authorship(repository_.git, real))});
}

Result<> Redactor::keep_messages_of(const Work& edit) {
    if (!TRY(tainted({edit.tip.str()})).contains(edit.tip.str())) return {};
    // Each costs a few processes. The commits that the user has merged in stay one.
    const auto listing =
        TRY(repository_.git.run({"log", "--max-count=100", "--first-parent", "--reverse", "-z", "--no-show-signature",
                                 "--format=%H%n%an%n%ae%n%aI%n%cI%n%B", edit.tip.str(), "^" + edit.base.str(), "--"}));
    for (auto rest : split(listing, '\0')) {
        const auto next = [&rest] { return cut(std::exchange(rest, cut(rest, '\n').second), '\n').first; };
        const auto commit = TRY(ObjectId::parse(next()));
        Strings authorship;
        for (const auto* name : {"AUTHOR_NAME", "AUTHOR_EMAIL", "AUTHOR_DATE", "COMMITTER_DATE"})
            authorship.push_back(fmt::format("GIT_{}={}", name, next()));
        if (!TRY(earlier_for_rig(commit))) TRY(make_up(commit, {commit, {}, std::string(trim(rest)), authorship}));
    }
    return {};
}

Result<ObjectId> Redactor::make_up(const ObjectId& real, NewCommit like) {
    // It follows the commits that went before, so the rig can tell what was merged.
    const auto& git = repository_.git;
    const auto before = TRY(latest_beneath(refs_ + "real/" + rules(), real));
    std::vector<ObjectId> parents;
    parents.reserve(before.size());
    for (const auto& id : before) parents.push_back(TRY(earlier_for_rig(id)).value_or(id));
    const auto first = before.empty() ? std::nullopt : std::optional(Work{before.front(), parents.front()});
    like.tree = TRY(tree_for_rig(real, first));
    if (parents.empty())
        parents.push_back(TRY(make_commit(
            repository_, {TRY(git.run_for_id({"mktree"})), {}, made_up_subject, TRY(fixed_authorship(git, {}))})));
    like.merged = parents;
    auto made_up = TRY(make_commit(repository_, like));
    TRY(add_pairs({{rules(), made_up, real}}));
    return made_up;
}

Result<ObjectId> Redactor::files_for_rig(const ObjectId& real, const std::optional<ObjectId>& head) {
    if (real == head) return for_rig(real);
    if (hidden_.empty()) return real;
    const auto parent = head ? std::optional(Work{*head, TRY(for_rig(*head))}) : std::nullopt;
    return make_commit(repository_,
                       {TRY(tree_for_rig(real, parent)), parent ? std::optional(parent->tip) : std::nullopt,
                        uncommitted_subject, TRY(fixed_authorship(repository_.git, head))});
}

Result<ObjectId> Redactor::for_laptop(const ObjectId& rigs) {
    TRY(load_pairs());
    const auto pair_of = [&](const ObjectId& id) {
        return last_where(pairs_, [&](const Pair& one) { return one.rigs == id; });
    };
    if (const auto* known = pair_of(rigs)) return known->real;
    const auto before = pairs_.empty() ? std::vector<ObjectId>{} : TRY(latest_beneath(refs_ + "made-up", rigs));
    const auto* base = before.empty() ? nullptr : pair_of(before.front());
    if (base == nullptr) return rigs;

    Restorer::Gitlinks gitlinks;
    for (auto* inner : submodules_) {
        TRY(inner->load_pairs());
        for (const auto& pair : inner->pairs_) gitlinks.emplace(pair.rigs.str(), pair.real);
    }
    const auto folder = TRY(ScratchFolder::make_in(scratch_));
    // The rig has dropped the hidden paths that the task wrote. The restorer protects those that the real commit has.
    auto restorer =
        TRY(Restorer::for_hidden({repository_, prefix_, repository_.git.with_index(folder.path() / "index")},
                                 {base->rigs, base->real}, {}, gitlinks));
    for (const auto& pair : pairs_) restorer.note_restored(pair.rigs, pair.real);
    auto real = TRY(restorer.restore(rigs));
    if (const auto dropped = TRY(restorer.written_by(rigs)); !dropped.empty())
        say("kept off the branch, since hidden files are there: " + some_of(dropped));
    Restorer::Gitlinks restored{{rigs.str(), real}};
    restorer.add_own_to(restored);
    std::vector<Pair> pairs;
    for (const auto& [id, as] : restored) {
        const auto commit = TRY(ObjectId::parse(id));
        if (as && pair_of(commit) == nullptr) pairs.push_back({base->rules, commit, *as});
    }
    TRY(add_pairs(pairs));
    return real;
}

}  // namespace berm::laptop
