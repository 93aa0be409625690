#include "git/take.hpp"

#include "base/tree.hpp"
#include "git/checkout.hpp"
#include "git/snapshot.hpp"
#include "git/uncommitted.hpp"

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

bool touches(const std::set<Path>& paths, const std::vector<Change>& changes) {
    return std::ranges::any_of(changes, [&](const Change& change) { return paths.contains(change.path); });
}

// `keeps` holds what the two commits and the index need.
Taken::Step moving_files(const Git& git, const Path& top, const Work& move, std::shared_ptr<const void> keeps = {}) {
    return {[=, alive = std::move(keeps)] { return move_checkout(git, top, move.base, move.tip); },
            [=] { return move_checkout(git, top, move.tip, move.base); }};
}

Taken::Step running(const Git& git, const Strings& forward, const Strings& back, const std::string& input = {},
                    const std::string& input_back = {}) {
    const auto run = [git](const Strings& arguments, const std::string& text) -> Result<> {
        TRY(git.run(arguments, text));
        return {};
    };
    return {[=] { return run(forward, input); }, [=] { return run(back, input_back); }};
}

Taken::Step moving_head(const Git& git, const Work& move) {
    auto step = running(git, {"update-ref", "-m", "berm merge", "HEAD", move.tip.str(), move.base.str()},
                        {"update-ref", "-m", "berm merge, undone", "HEAD", move.base.str(), move.tip.str()});
    step.forward = [git, move, move_head = step.forward]() -> Result<> {
        TRY(move_head());
        best_effort(set_ref(git, "ORIG_HEAD", move.base));
        return {};
    };
    return step;
}

Result<Taken> apply_to(const Repository& users, const Checkout& checkout, const Work& work, const Path& scratch) {
    const auto kept = std::make_shared<std::pair<Repository, ScratchFolder>>(TRY(users.with_temporary_objects(scratch)),
                                                                             TRY(ScratchFolder::make_in(scratch)));
    const auto& repository = kept->first;
    const auto index = kept->second.path() / "index";
    const auto present = TRY(snapshot_checkout(repository, checkout, index)).commit;
    const auto merged = TRY(merge_trees(repository, work.base, present, work.tip));
    if (!merged.conflicts.empty()) return Taken{.conflicts = merged.conflicts};
    auto changes = TRY(changes_between(repository.git, present, merged.tree));
    if (changes.empty()) return Taken{};
    if (!exists(index)) TRY(copy_tree(repository.git_directory / "index", index));
    return Taken{
        .as = Taken::As::edits,
        .branch = checkout.branch,
        .changes = std::move(changes),
        .steps = {moving_files(repository.git.with_index(index), repository.top, {present, merged.tree}, kept)}};
}

// The commits that hold the user's work, and then the rest of the task's, on `head`. If the rest builds on what is
// still uncommitted, it is left out, unless it undoes something in those commits, which a review has then not shown.
struct Joined {
    Replayed commits;
    bool is_whole = true;
};
Result<Joined> replay_users_work(const Repository& repository, const Work& work, const Work& users_rest,
                                 const ObjectId& head, Replay how) {
    const auto& git = repository.git;
    const Work commits{TRY(committed_part_of(git, work.base)), users_rest.base};
    const Work rest{users_rest.tip, work.tip};
    const bool squashes = std::exchange(how.squash, false);
    Joined joined{TRY(replay(repository, commits, head, how))};
    if (!joined.commits.conflicts.empty()) return joined;
    const auto later = TRY(changes_between(git, rest.base, rest.tip));
    joined.is_whole = !touches(TRY(paths_between(git, users_rest.base, users_rest.tip)), later);
    if (joined.is_whole && rest.base != rest.tip) {
        joined.commits = TRY(replay(repository, rest, joined.commits.tip, how));
    } else if (touches(TRY(paths_between(git, commits.base, commits.tip)), later)) {
        joined.commits.conflicts.emplace_back("files that you have not committed");
    }
    how.squash = true;
    if (squashes && joined.commits.conflicts.empty())
        joined.commits = TRY(replay(repository, {head, joined.commits.tip}, head, how));
    return joined;
}

// Whether the work touches what the user has not committed, apart from the part of it that was applied.
Result<bool> touches_users_edits(const Repository& users, const Checkout& checkout, const WorkToMerge& wanted,
                                 const Path& scratch) {
    const auto repository = TRY(users.with_temporary_objects(scratch));
    const auto folder = TRY(ScratchFolder::make_in(scratch));
    const auto present = TRY(snapshot_checkout(repository, checkout, folder.path() / "index")).commit;
    const auto own = TRY(merge_trees(repository, wanted.work.base, present, wanted.whole.base));
    return !own.conflicts.empty() || touches(TRY(paths_between(repository.git, checkout.head.value(), own.tree)),
                                             TRY(changes_between(repository.git, wanted.whole.base, wanted.whole.tip)));
}

// For work of which the checkout has a part uncommitted. The files get the rest as `apply` gives it, and HEAD and the
// index move beneath them.
Result<Taken> merge_beneath_edits(const Repository& repository, const Checkout& checkout, const WorkToMerge& wanted,
                                  const Replay& how, const Path& scratch) {
    const auto& git = repository.git;
    const auto& head = checkout.head.value();
    const auto& [work, whole, users_rest] = wanted;
    auto taken = TRY(apply_to(repository, checkout, work, scratch));
    taken.leaves_edits = !users_rest && TRY(touches_users_edits(repository, checkout, wanted, scratch));
    if (taken.leaves_edits) return taken;
    const auto joined = users_rest ? TRY(replay_users_work(repository, whole, *users_rest, head, how))
                                   : Joined{TRY(replay(repository, whole, head, how))};
    const auto& tip = joined.commits.tip;
    if (!taken.conflicts.empty() || !joined.commits.conflicts.empty() || tip == head) return taken;
    taken.leaves_edits = !joined.is_whole;
    taken.as = Taken::As::commits;
    taken.branch = checkout.branch;
    taken.changes = TRY(changes_between(git, head, tip));
    taken.commit = tip;
    auto staged = parse_changes(TRY(git.run({"diff-index", "-R", "--cached", "-z", "--no-renames", tip.str()})));
    const auto committed = TRY(paths_between(git, head, tip));
    std::erase_if(staged, [&](const Change& change) { return !committed.contains(change.path); });
    auto before = parse_changes(TRY(git.run({"diff-index", "--cached", "-z", "--no-renames", tip.str()})));
    std::erase_if(before, [&](const Change& change) { return !committed.contains(change.path); });
    const Strings update{"update-index", "-z", "--index-info"};
    append(taken.steps, {running(git, update, update, as_index_entries(staged), as_index_entries(before)),
                         moving_head(git, {head, tip})});
    return taken;
}

}  // namespace

Result<> carry_out(const std::vector<Taken::Step>& steps) {
    for (std::size_t done = 0; done < steps.size(); ++done) {
        auto taken = steps[done].forward();
        if (taken) continue;
        for (; done > 0; --done) {
            if (const auto undone = steps[done - 1].back(); !undone)
                return fail("{}. What had been changed by then could not be put back: {}", taken.error().message,
                            undone.error().message);
        }
        return taken;
    }
    return {};
}

Result<Taken> apply_work(const Repository& repository, const Work& work, const Path& scratch) {
    TRY(refuse_midway(repository));
    return apply_to(repository, TRY(inspect_checkout(repository)), work, scratch);
}

Result<Taken> merge_work(const Repository& repository, const WorkToMerge& wanted, const Replay& how,
                         const Path& scratch) {
    const auto& work = wanted.work;
    TRY(refuse_midway(repository));
    const auto& git = repository.git;
    const auto checkout = TRY(inspect_checkout(repository));
    if (!checkout.head) return apply_to(repository, checkout, work, scratch);
    if (wanted.users_rest || wanted.whole.base != work.base)
        return merge_beneath_edits(repository, checkout, wanted, how, scratch);
    const auto& head = *checkout.head;
    const auto replayed = TRY(replay(repository, work, head, how));
    auto changes = TRY(changes_between(git, head, replayed.tip));
    std::set<Path> uncommitted(checkout.edited.begin(), checkout.edited.end());
    uncommitted.insert(checkout.staged.begin(), checkout.staged.end());
    // The task may have undone or removed uncommitted work, which leaves no difference from HEAD.
    if (!replayed.conflicts.empty() || touches(uncommitted, changes) ||
        touches(uncommitted, TRY(changes_between(git, work.base, work.tip)))) {
        return apply_to(repository, checkout, work, scratch);
    }
    if (replayed.tip == head) return Taken{};
    const Work move{head, replayed.tip};
    return Taken{.as = Taken::As::commits,
                 .branch = checkout.branch,
                 .changes = std::move(changes),
                 .commit = replayed.tip,
                 .steps = {moving_files(git, repository.top, move), moving_head(git, move)}};
}

Result<> check_branch_name(const Git& git, const std::string& branch) {
    if (branch.starts_with('-') || branch == "HEAD" || !TRY(git.ask({"check-ref-format", "refs/heads/" + branch})))
        return fail("'{}' is not a name that git allows for a branch. Try one like fix/login", branch);
    return {};
}

Result<Taken> branch_work(const Repository& repository, const WorkToMerge& wanted, const Replay& how,
                          const std::string& branch, const std::optional<ObjectId>& earlier_tip) {
    const auto& [work, whole, users_rest] = wanted;
    const auto& git = repository.git;
    const auto ref = "refs/heads/" + branch;
    TRY(check_branch_name(git, branch));
    if (!earlier_tip && TRY(find_ref(git, ref)))
        return fail("the branch {} exists already. Give --into a new name", branch);
    const auto onto = earlier_tip ? earlier_tip : TRY(find_commit(git, "HEAD"));
    if (!onto) return fail("this repository has no commit for the branch to start from. Use `berm apply`");
    if (earlier_tip && work.base == work.tip) return Taken{.branch = branch, .commit = earlier_tip};
    const auto [replayed, is_whole] = users_rest ? TRY(replay_users_work(repository, work, *users_rest, *onto, how))
                                                 : Joined{TRY(replay(repository, work, *onto, how))};
    if (!replayed.conflicts.empty()) return Taken{.conflicts = replayed.conflicts};
    if (!is_whole) return Taken{.conflicts = {"files that you have not committed"}};
    const auto& tip = replayed.tip.str();
    if (earlier_tip && !TRY(is_ancestor(git, *earlier_tip, replayed.tip)))
        return refuse("the work rewrites commits of {}. Add --squash, or give --into a new name", branch);
    return Taken{.as = Taken::As::commits,
                 .branch = branch,
                 .changes = TRY(changes_between(git, *onto, replayed.tip)),
                 .commit = replayed.tip,
                 .steps = {running(git, {"update-ref", "-m", "berm merge", ref, tip, earlier_tip ? onto->str() : ""},
                                   earlier_tip ? Strings{"update-ref", ref, onto->str(), tip}
                                               : Strings{"update-ref", "-d", ref, tip})}};
}

}  // namespace berm
