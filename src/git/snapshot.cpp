#include "git/snapshot.hpp"

#include <set>

#include "base/tree.hpp"
#include "git/uncommitted.hpp"
#include "git/unfiltered.hpp"

namespace berm {
namespace {

// Puts the edited files into the index that `git` uses. Returns the notices.
Result<Strings> stage_edits(const Repository& repository, const Git& git, std::vector<Path> paths) {
    const auto unfiltered = TRY(Repository::filtered_by(git, paths, repository.config.blocked_filters()));
    std::erase_if(paths, [&](const Path& path) { return unfiltered.contains(path); });
    auto notices = TRY(notices_on_unfiltered(repository, git, unfiltered));
    // What is gone goes first: a file may have become a folder, or a folder a link.
    const auto is_gone = [&](const Path& path) {
        const auto place = repository.top / path;
        const auto status = status_of(place);
        return !status || (S_ISDIR(status->st_mode) && !exists(place / ".git")) ||
               real_path(place.parent()).value_or("") != place.parent();
    };
    std::vector<Path> gone;
    std::vector<Path> present;
    for (const auto& path : paths) (is_gone(path) ? gone : present).push_back(path);
    if (!gone.empty()) TRY(git.run({"update-index", "--force-remove", "-z", "--stdin"}, nul_terminated(gone)));
    if (!present.empty()) {
        const auto added =
            git.run({"update-index", "--add", "--remove", "--replace", "-z", "--stdin"}, nul_terminated(present));
        if (!added)
            return fail("{}. Mend or ignore that file, or leave uncommitted work out with --from HEAD",
                        added.error().message);
    }
    return notices;
}

// Whether the index is large and the edits are few, and HEAD has all else that the index could say about them.
bool can_spare_index(const Repository& repository, const Checkout& checkout) {
    constexpr std::size_t most_edits = 200;
    const auto& config = repository.config;
    return checkout.head && checkout.staged.empty() && !checkout.edited.empty() &&
           checkout.edited.size() <= most_edits && !config.is_true("core.sparsecheckout") &&
           !config.is_true("core.ignorecase") && config.blocked_filters().empty() && has_large_index(repository);
}

// Gives git an index of just the edited paths, and of the files that may hold their attributes.
Result<Snapshot> snapshot_edits(const Repository& repository, const ObjectId& head, const std::vector<Path>& edited,
                                const Path& index) {
    const auto git = repository.git.with_index(index).with_variables({"GIT_LITERAL_PATHSPECS=1"});
    std::set<Path> attributes{".gitattributes"};
    for (const auto& path : edited) {
        for (auto folder = path.parent(); !folder.empty(); folder = folder.parent())
            attributes.insert(folder / ".gitattributes");
    }
    Strings listing{"ls-tree", "-r", "-z", "--full-tree", head.str(), "--"};
    append(listing, names_of(edited));
    append(listing, names_of(attributes));
    auto entries = TRY(git.start(listing));
    auto writer = TRY(git.start_ahead({"update-index", "-z", "--index-info"}));
    auto writing = writer.give(TRY(output_of(entries.finish(), "ls-tree")));

    Strings notices;
    auto commit = TRY(commit_changes(git, head, uncommitted_subject, [&]() -> Result<std::string> {
        TRY(output_of(writing.finish(), "update-index"));
        notices = TRY(stage_edits(repository, git, edited));
        Strings comparison{"diff-index", "--cached", "-z", "--no-renames", "--ignore-submodules=none",
                           head.str(),   "--"};
        append(comparison, names_of(edited));
        return git.run(comparison);
    }));
    return Snapshot{std::move(commit), std::move(notices)};
}

}  // namespace

Result<Snapshot> snapshot_checkout(const Repository& repository, const Checkout& checkout, const Path& index) {
    if (checkout.is_clean() && checkout.head) return Snapshot{*checkout.head};
    TRY(copy_tree(repository.git_directory / "index", index));
    const auto git = repository.git.with_index(index);
    const auto notices = TRY(stage_edits(repository, git, checkout.edited));
    const auto tree = TRY(git.run_for_id({"write-tree", "--missing-ok"}));
    if (checkout.head && tree == TRY(tree_of(git, *checkout.head))) return Snapshot{*checkout.head, notices};
    const auto authorship = TRY(fixed_authorship(git, checkout.head));
    return Snapshot{TRY(make_commit(repository, {tree, checkout.head, uncommitted_subject, authorship})), notices};
}

Result<Snapshot> commit_of_checkout(const Repository& repository, const Checkout& checkout, const Path& scratch) {
    if (checkout.is_clean() && checkout.head) return Snapshot{*checkout.head};
    const auto folder = TRY(ScratchFolder::make_in(scratch));
    const auto index = folder.path() / "index";
    return can_spare_index(repository, checkout)
               ? snapshot_edits(repository, checkout.head.value(), checkout.edited, index)
               : snapshot_checkout(repository, checkout, index);
}

}  // namespace berm
