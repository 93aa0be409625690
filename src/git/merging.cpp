#include "git/merging.hpp"

#include "git/transplant.hpp"
#include "git/uncommitted.hpp"

namespace berm {
namespace {

using MaybeCommit = std::optional<ObjectId>;

Result<std::string> count_commits(const Git& git, const Work& work, const Strings& narrowing) {
    Strings arguments{"rev-list", "--count", work.tip.str(), "^" + work.base.str()};
    append(arguments, narrowing);
    return git.run(arguments);
}

// Finds a history that leads to the merged tree and keeps the work's commits apart.
class Joiner {
public:
    Joiner(const Repository& repository, const ObjectId& onto, const ObjectId& tree, const Replay& how)
        : repository_(repository), git_(repository.git), onto_(onto), tree_(tree), how_(how) {}

    // Nothing where only one new commit will do.
    Result<MaybeCommit> join(const Work& work) const {
        if (TRY(has_only_own_commits(git_, work, onto_))) {
            if (tree_ == TRY(tree_of(git_, onto_)) && !TRY(is_only_history(git_, work))) return MaybeCommit(onto_);
            if (work.base == onto_ && !how_.sign) return MaybeCommit(work.tip);
            if (auto moved = TRY(transplant_to_tree(work, onto_))) return moved;
        }
        const auto shared = TRY(from_shared_base(work));
        if (!shared) return std::nullopt;
        const auto& [base, tip] = *shared;
        if (how_.may_rewrite && !TRY(is_ancestor(git_, base, tip))) {
            if (auto moved = TRY(transplant_to_tree({base, onto_}, tip))) return moved;
        }
        if (TRY(is_ancestor(git_, tip, onto_))) return std::nullopt;
        if (TRY(is_ancestor(git_, onto_, tip)) && tree_ == TRY(tree_of(git_, tip))) return MaybeCommit(tip);
        return MaybeCommit(TRY(make_commit(
            repository_,
            {.tree = tree_, .parent = onto_, .message = how_.squashed_message, .sign = how_.sign, .merged = {tip}})));
    }

private:
    Result<MaybeCommit> transplant_to_tree(const Work& work, const ObjectId& onto) const {
        const auto moved = TRY(transplant(repository_, work, onto, how_.sign));
        return moved && tree_ == TRY(tree_of(git_, *moved)) ? moved : std::nullopt;
    }

    // The work on a base that the target has. Nothing if its history would bring along a start that the target lacks.
    Result<std::optional<Work>> from_shared_base(const Work& work) const {
        if (TRY(is_ancestor(git_, work.base, onto_))) return std::optional(work);
        const auto committed = TRY(committed_part_of(git_, work.base));
        if (committed == work.base || !TRY(is_ancestor(git_, committed, onto_))) return std::nullopt;
        if (auto tip = TRY(without_uncommitted(repository_, work))) return std::optional(Work{committed, *tip});
        if (!TRY(holds_work(repository_, onto_, {committed, work.base}))) return std::nullopt;
        return std::optional(Work{committed, work.tip});
    }

    const Repository& repository_;
    const Git& git_;
    const ObjectId& onto_;
    const ObjectId& tree_;
    const Replay& how_;
};

}  // namespace

Result<bool> has_only_own_commits(const Git& git, const Work& work, const ObjectId& onto) {
    if (!TRY(is_ancestor(git, work.base, work.tip))) return false;
    Strings unshared{"--not", onto.str()};
    append(unshared, users_refs_arguments());
    const auto all = TRY(count_commits(git, work, {}));
    return all == TRY(count_commits(git, work, {"--ancestry-path"})) && all == TRY(count_commits(git, work, unshared));
}

Result<bool> is_only_history(const Git& git, const Work& work) {
    return work.base != work.tip && TRY(tree_of(git, work.base)) == TRY(tree_of(git, work.tip));
}

Strings users_refs_arguments() {
    return {"--exclude=agent/*", "--branches", "--tags", "--exclude=*/agent/*", "--remotes"};
}

Result<MergedTree> merge_trees(const Repository& repository, const ObjectId& base, const ObjectId& ours,
                               const ObjectId& theirs) {
    const auto& git = repository.git;
    const auto our_tree = TRY(tree_of(git, ours));
    const auto their_tree = TRY(tree_of(git, theirs));
    if (our_tree == TRY(tree_of(git, base))) return MergedTree{their_tree};

    // Before 2.40, merge-tree cannot be told the base. So both sides become children of it.
    const auto left = TRY(make_commit(repository, {.tree = our_tree, .parent = base, .merged = {ours}}));
    const auto right = TRY(make_commit(repository, {.tree = their_tree, .parent = base, .merged = {theirs}}));
    return merged_tree_of(git.attempt(merge_tree_arguments(left, right)));
}

Result<Strings> with_conflict_markers(const Repository& repository, const Strings& paths, const ObjectId& commit) {
    Strings marked;
    if (paths.empty()) return marked;
    const auto found =
        TRY(repository.git.ask({"grep", "--no-textconv", "--no-color", "--text", "-lzE", "^<{7} ", commit.str()}))
            .value_or("");
    const std::set<std::string_view> suspects(paths.begin(), paths.end());
    for (const auto line : split(found, '\0')) {
        if (const auto path = cut(line, ':').second; suspects.contains(path)) marked.emplace_back(path);
    }
    return marked;
}

Result<Replayed> replay(const Repository& repository, const Work& work, const ObjectId& onto, const Replay& how) {
    const auto& git = repository.git;
    const auto whole = TRY(merge_trees(repository, work.base, onto, work.tip));
    if (whole.conflicts.empty()) {
        if (const auto tip = how.squash ? std::nullopt : TRY(Joiner(repository, onto, whole.tree, how).join(work)))
            return Replayed{*tip};
        if (whole.tree == TRY(tree_of(git, onto))) return Replayed{onto};
    }
    const auto subjects = TRY(git.run({"rev-list", "--reverse", "--no-commit-header", "--format=* %s", work.tip.str(),
                                       "^" + work.base.str(), "^" + onto.str()}));
    const auto message = fmt::format("{}\n\n{}", how.squashed_message, trim(subjects));
    return Replayed{TRY(make_commit(repository, {whole.tree, onto, message, {}, how.sign && whole.conflicts.empty()})),
                    whole.conflicts};
}

}  // namespace berm
