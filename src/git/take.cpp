#include "git/take.hpp"

#include "base/tree.hpp"
#include "git/checkout.hpp"

namespace berm {
namespace {

Result<> refuse_midway(const Repository& repository) {
    for (const auto& [marker, operation] : {std::pair{"MERGE_HEAD", "merge"},
                                            {"rebase-merge", "rebase"},
                                            {"rebase-apply", "rebase"},
                                            {"CHERRY_PICK_HEAD", "cherry-pick"},
                                            {"REVERT_HEAD", "revert"}}) {
        if (exists(repository.git_directory / marker)) {
            return refuse("a git {0} is under way in this checkout. Finish it, or run `git {0} --abort`", operation);
        }
    }
    return {};
}

bool touches_uncommitted(const Checkout& checkout, const std::vector<Change>& changes) {
    std::set<Path> uncommitted(checkout.edited.begin(), checkout.edited.end());
    uncommitted.insert(checkout.staged.begin(), checkout.staged.end());
    return std::ranges::any_of(changes, [&](const Change& change) { return uncommitted.contains(change.path); });
}

Result<Taken> apply_to(const Repository& users, const Checkout& checkout, const Work& work, const Path& scratch) {
    const auto repository = TRY(users.with_temporary_objects(scratch));
    const auto folder = TRY(ScratchFolder::make_in(scratch));
    const auto index = folder.path() / "index";
    const auto present = TRY(snapshot_checkout(repository, checkout, index)).commit;
    const auto merged = TRY(merge_trees(repository, work.base, present, work.tip));
    if (!merged.conflicts.empty()) return Taken{.conflicts = merged.conflicts};
    auto changes = TRY(changes_between(repository.git, present, merged.tree));
    if (changes.empty()) return Taken{};
    if (!exists(index)) TRY(copy_tree(repository.git_directory / "index", index));
    TRY(move_checkout(repository.git.with_index(index), repository.top, present, merged.tree));
    return Taken{.as = Taken::As::edits, .branch = checkout.branch, .changes = std::move(changes)};
}

}  // namespace

Result<Taken> apply_work(const Repository& repository, const Work& work, const Path& scratch) {
    TRY(refuse_midway(repository));
    return apply_to(repository, TRY(inspect_checkout(repository)), work, scratch);
}

Result<Taken> merge_work(const Repository& repository, const Work& work, const Replay& how, const Path& scratch) {
    TRY(refuse_midway(repository));
    const auto& git = repository.git;
    const auto checkout = TRY(inspect_checkout(repository));
    if (!checkout.head) return apply_to(repository, checkout, work, scratch);
    const auto& head = *checkout.head;
    const auto replayed = TRY(replay(repository, work, head, how));
    auto changes = TRY(changes_between(git, head, replayed.tip));
    // The task may have undone or removed uncommitted work, which leaves no difference from HEAD.
    if (!replayed.conflicts.empty() || touches_uncommitted(checkout, changes) ||
        touches_uncommitted(checkout, TRY(changes_between(git, work.base, work.tip)))) {
        return apply_to(repository, checkout, work, scratch);
    }
    if (replayed.tip == head) return Taken{};

    TRY(move_checkout(git, repository.top, head, replayed.tip));
    if (auto moved = git.run({"update-ref", "-m", "berm merge", "HEAD", replayed.tip.str(), head.str()}); !moved) {
        best_effort(move_checkout(git, repository.top, replayed.tip, head));
        return Failure(moved.error());
    }
    best_effort(set_ref(git, "ORIG_HEAD", head));
    return Taken{
        .as = Taken::As::commits, .branch = checkout.branch, .changes = std::move(changes), .commit = replayed.tip};
}

Result<Taken> branch_work(const Repository& repository, const Work& work, const Replay& how,
                          const std::string& branch) {
    const auto& git = repository.git;
    const auto ref = "refs/heads/" + branch;
    if (branch.starts_with('-') || branch == "HEAD" || !TRY(git.ask({"check-ref-format", ref}))) {
        return fail("'{}' is not a name that git allows for a branch. Try one like fix/login", branch);
    }
    if (TRY(find_ref(git, ref))) return fail("the branch {} exists already. Give --into a new name", branch);
    const auto head = TRY(find_commit(git, "HEAD"));
    if (!head) return fail("this repository has no commit for the branch to start from. Use `berm apply`");
    const auto replayed = TRY(replay(repository, work, *head, how));
    if (!replayed.conflicts.empty()) return Taken{.conflicts = replayed.conflicts};
    TRY(git.run({"update-ref", "-m", "berm merge", ref, replayed.tip.str(), ""}));
    return Taken{.as = Taken::As::commits,
                 .branch = branch,
                 .changes = TRY(changes_between(git, *head, replayed.tip)),
                 .commit = replayed.tip};
}

}  // namespace berm
