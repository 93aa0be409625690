#include "git/merging.hpp"

#include <deque>

#include "git/scratch_merge.hpp"
#include "git/uncommitted.hpp"

namespace berm {
namespace {

using MaybeCommit = std::optional<ObjectId>;

constexpr std::size_t merges_at_once = 4;

Strings merge_tree_arguments(const ObjectId& ours, const ObjectId& theirs) {
    return {"merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours.str(), theirs.str()};
}

// Reads what merge-tree made of these two commits.
Result<MergedTree> merged_tree_of(Result<Captured> outcome, const Repository& repository, const ObjectId& ours,
                                  const ObjectId& theirs) {
    constexpr int bad_usage = 129;
    if (outcome && outcome->status == bad_usage) outcome = merge_in_scratch(repository, ours, theirs);
    if (!outcome) return Failure(outcome.error());
    const auto pieces = split(outcome->output, '\0');
    if (outcome->status > 1 || pieces.empty()) {
        TRY(output_of(outcome, "merge-tree"));
        return fail("git merge-tree gave no answer");
    }
    MergedTree merged{TRY(ObjectId::parse(pieces.front())), {pieces.begin() + 1, pieces.end()}};
    if (outcome->status == 1 && merged.conflicts.empty()) merged.conflicts.emplace_back("a renamed folder");
    return merged;
}

struct Original {
    ObjectId id;
    ObjectId tree;
    Strings parents;
    std::string name;
    std::string email;
    std::string date;
    std::string message;
};

// Parents come before their children.
Result<std::vector<Original>> commits_of(const Git& git, const Work& work) {
    const auto listing =
        TRY(git.run({"rev-list", "--topo-order", "--reverse", "--ancestry-path", "--no-commit-header", "--date=raw",
                     "--format=%H%x00%T%x00%P%x00%an%x00%ae%x00%ad%x00%B%x00", work.tip.str(), "^" + work.base.str()}));
    std::string_view rest = listing;
    const auto next = [&] {
        const auto [field, after] = cut(rest, '\0');
        rest = after;
        return std::string(trim(field));
    };
    std::vector<Original> commits;
    while (!trim(rest).empty()) {
        auto id = TRY(ObjectId::parse(next()));
        auto tree = TRY(ObjectId::parse(next()));
        const auto parents = next();
        const auto listed = split(parents, ' ');
        commits.push_back(
            {std::move(id), std::move(tree), {listed.begin(), listed.end()}, next(), next(), next(), next()});
    }
    return commits;
}

// Each commit's files with the change from `base` to `onto`. None depends on another, so several run at once.
Result<std::optional<std::vector<ObjectId>>> moved_trees(const Repository& repository,
                                                         const std::vector<Original>& commits, const ObjectId& base,
                                                         const ObjectId& onto_tree) {
    const auto left = TRY(make_commit(repository, {onto_tree, base}));
    // git's own rebase does not wait for the disk at each step either.
    const auto git = repository.git.with_settings({{"core.fsync", "none"}});
    std::vector<ObjectId> trees;
    std::deque<Capture> running;
    for (auto next = commits.begin(); trees.size() < commits.size(); running.pop_front()) {
        for (; next != commits.end() && running.size() < merges_at_once; ++next)
            running.push_back(TRY(git.start(merge_tree_arguments(left, next->id))));
        const auto merged = TRY(merged_tree_of(running.front().finish(), repository, left, commits[trees.size()].id));
        if (!merged.conflicts.empty()) return std::nullopt;
        trees.push_back(merged.tree);
    }
    return std::optional(std::move(trees));
}

// Writes commits through one `git fast-import`, or one at a time where they must be signed. `write` returns a name that
// a later commit can give as its parent.
class CommitWriter {
public:
    CommitWriter(const Repository& repository, bool sign) : repository_(repository), sign_(sign) {}

    Result<std::string> write(const Original& original, const ObjectId& tree, const Strings& parents) {
        if (sign_) return TRY(write_signed(original, tree, parents)).str();
        if (committer_.empty()) committer_ = TRY(committer_of(repository_));
        auto mark = fmt::format(":{}", ++marks_);
        const auto author = original.date.empty()
                                ? committer_
                                : fmt::format("{} <{}> {}", original.name, original.email, original.date);
        stream_ += fmt::format("commit {}\nmark {}\nauthor {}\ncommitter {}\ndata {}\n{}\n", passing_ref, mark, author,
                               committer_, original.message.size() + 1, original.message);
        for (const auto& parent : parents)
            stream_ += fmt::format("{} {}\n", &parent == parents.data() ? "from" : "merge", parent);
        stream_ += fmt::format("M 040000 {} \"\"\n\n", tree);
        return mark;
    }

    Result<ObjectId> finish(const std::string& last) const {
        if (!last.starts_with(':')) return ObjectId::parse(last);
        return repository_.git.run_for_id({"fast-import", "--quiet", "--date-format=raw-permissive"},
                                          fmt::format("{}get-mark {}\nreset {}\n", stream_, last, passing_ref));
    }

private:
    // fast-import wants a ref. It never writes one that ends up reset.
    static constexpr const char* passing_ref = "refs/berm-replay";

    Result<ObjectId> write_signed(const Original& original, const ObjectId& tree, const Strings& parents) const {
        NewCommit copy{.tree = tree, .message = original.message, .sign = true};
        for (const auto& parent : parents) copy.merged.push_back(TRY(ObjectId::parse(parent)));
        if (!original.name.empty() && !original.date.empty())
            copy.authorship = {"GIT_AUTHOR_NAME=" + original.name, "GIT_AUTHOR_EMAIL=" + original.email,
                               "GIT_AUTHOR_DATE=@" + original.date};
        return make_commit(repository_, copy);
    }

    const Repository& repository_;
    bool sign_;
    std::string committer_;
    std::string stream_;
    std::size_t marks_ = 0;
};

Result<Capture> count_commits(const Git& git, const Work& work, const Strings& narrowing) {
    Strings arguments{"rev-list", "--count", work.tip.str(), "^" + work.base.str()};
    append(arguments, narrowing);
    return git.start(arguments);
}

// Finds a history that leads to the merged tree and keeps the work's commits apart.
class Joiner {
public:
    Joiner(const Repository& repository, const ObjectId& onto, const ObjectId& tree, const Replay& how)
        : repository_(repository), git_(repository.git), onto_(onto), tree_(tree), how_(how) {}

    // Nothing where the work has to be squashed into one new commit.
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

Result<std::optional<ObjectId>> transplant(const Repository& repository, const Work& work, const ObjectId& onto,
                                           bool sign) {
    const auto& git = repository.git;
    const auto commits = TRY(commits_of(git, work));
    const auto onto_tree = TRY(tree_of(git, onto));
    const auto trees = TRY(moved_trees(repository, commits, work.base, onto_tree));
    if (!trees) return std::nullopt;

    struct Copy {
        std::string name;
        ObjectId tree;
        ObjectId old_tree;
    };
    std::map<std::string, Copy> copies{{work.base.str(), {onto.str(), onto_tree, TRY(tree_of(git, work.base))}}};
    CommitWriter writer(repository, sign);
    for (const auto& commit : commits) {
        const auto& tree = trees->at(&commit - commits.data());
        Strings parents;
        for (const auto& parent : commit.parents) {
            const auto copy = copies.find(parent);
            const auto& name = copy == copies.end() ? parent : copy->second.name;
            if (!contains(parents, name)) parents.push_back(name);
        }
        const auto only = commit.parents.size() == 1 ? copies.find(commit.parents.front()) : copies.end();
        const bool became_empty =
            only != copies.end() && only->second.tree == tree && only->second.old_tree != commit.tree;
        auto name = became_empty ? parents.front() : TRY(writer.write(commit, tree, parents));
        copies.emplace(commit.id.str(), Copy{std::move(name), tree, commit.tree});
    }
    const auto tip = copies.find(work.tip.str());
    if (tip == copies.end()) return std::nullopt;
    return std::optional(TRY(writer.finish(tip->second.name)));
}

Result<bool> has_only_own_commits(const Git& git, const Work& work, const ObjectId& onto) {
    Strings unshared{"--not", onto.str()};
    append(unshared, users_refs_arguments());
    std::array counting{TRY(count_commits(git, work, {})), TRY(count_commits(git, work, {"--ancestry-path"})),
                        TRY(count_commits(git, work, unshared))};
    std::set<std::string> counts;
    for (auto& running : counting) counts.insert(TRY(output_of(running.finish(), "rev-list")));
    // A tip that does not descend from the base has no commit on a path from it.
    return counts.size() == 1 && (trim(*counts.begin()) != "0" || work.base == work.tip);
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
    return merged_tree_of(git.attempt(merge_tree_arguments(left, right)), repository, left, right);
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
    const auto message = how.squashed_message + (how.lists_subjects ? fmt::format("\n\n{}", trim(subjects)) : "");
    return Replayed{TRY(make_commit(repository, {whole.tree, onto, message, {}, how.sign && whole.conflicts.empty()})),
                    whole.conflicts};
}

}  // namespace berm
