#include "layers/hidden.hpp"

#include "base/digest.hpp"
#include "base/tree.hpp"
#include "git/uncommitted.hpp"

namespace berm {
namespace {

// A history that cannot be read, as in a partial clone, is not known to be clean.
Result<bool> is_in_history(const Git& git, const Path& prefix, const ObjectId& tip,
                           const std::optional<ObjectId>& clean, const Globs& hidden) {
    Strings range{"rev-list", tip.str()};
    if (clean) range.push_back("^" + clean->str());
    auto search = range;
    append(search, {"--max-parents=0", "--fixed-strings", std::string("--grep=") + made_up_subject});
    if (!TRY(git.run(search)).empty()) return true;
    const auto is_hidden = [&](const Path& path) { return hidden.match(prefix / path).has_value(); };
    return !TRY(commits_touching(git, TRY(git.run(range)), is_hidden)).empty();
}

// `clean` is a commit whose history is known to have nothing hidden.
Result<ObjectId> commit_without_hidden(const LayerStore& store, const Repository& repository, const Path& prefix,
                                       const ObjectId& start, const Globs& hidden,
                                       const std::optional<ObjectId>& clean) {
    const auto listing = TRY(repository.git.run({"ls-tree", "-r", "-z", "--full-tree", start.str()}));
    std::string removals;
    for (const auto line : split(listing, '\0')) {
        const auto path = cut(line, '\t').second;
        if (hidden.match(prefix / path, line.starts_with(gitlink_mode)))
            removals += fmt::format("0 {}\t{}", start, path) + '\0';
    }
    if (removals.empty() && !is_in_history(repository.git, prefix, start, clean, hidden).value_or(true)) return start;

    const auto scratch = TRY(ScratchFolder::make_in(store.scratch()));
    const auto git = repository.git.with_index(scratch.path() / "index");
    TRY(git.run({"read-tree", start.str()}));
    TRY(git.run({"update-index", "-z", "--index-info"}, removals));
    return make_commit(repository, {TRY(git.run_for_id({"write-tree", "--missing-ok"})), std::nullopt,
                                    "The project when the task started\n\nEarlier commits hold hidden files.",
                                    TRY(fixed_authorship(repository.git, start))});
}

}  // namespace

Result<ObjectId> without_hidden(LayerStore& store, const Repository& repository, const Path& prefix,
                                const ObjectId& start, const Globs& hidden) {
    if (hidden.empty()) return start;
    // Deepening a shallow clone brings history that has not been looked at.
    auto shaping = hidden.lines();
    append(shaping, {prefix.str(), contents_of(repository.common_directory / "shallow")});
    const auto slot = "hidden_" + digest_of(shaping);
    const auto id = slot + "-" + digest_of({start.str()});
    TRY(store.ensure(id, [&](const Path& draft) -> Result<> {
        const auto earlier = store.in_slot(slot);
        const auto clean = earlier.empty() ? "" : contents_of(store.path_of(earlier.front()) / "clean");
        const auto known_clean = clean.empty() ? std::nullopt : TRY(find_commit(repository.git, clean));
        const auto commit = TRY(commit_without_hidden(store, repository, prefix, start, hidden, known_clean));
        return write_file(draft / (commit == start ? "clean" : "made-up"), commit.str());
    }));
    if (exists(store.path_of(id) / "clean")) return start;
    // The user's git may have collected the made-up commit since.
    const auto made_up = TRY(find_commit(repository.git, contents_of(store.path_of(id) / "made-up")));
    return made_up ? *made_up : commit_without_hidden(store, repository, prefix, start, hidden, std::nullopt);
}

bool has_hidden_history(const Git& git, const Work& work, const Globs& hidden) {
    return !hidden.empty() && is_in_history(git, {}, work.tip, work.base, hidden).value_or(true);
}

Result<> remove_hidden(const Path& top, const Path& folder, const Globs& hidden) {
    if (hidden.empty()) return {};
    for (const auto& name : names_in(top / folder)) {
        const auto path = folder / name;
        const bool is_inner_folder = is_real_folder(top / path);
        if (hidden.match(path, is_inner_folder)) {
            TRY(remove_tree(top / path));
        } else if (is_inner_folder) {
            TRY(remove_hidden(top, path, hidden));
        }
    }
    return {};
}

}  // namespace berm
