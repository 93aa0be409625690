#include "git/uncommitted.hpp"

#include "git/merging.hpp"

namespace berm {

Result<ObjectId> committed_part_of(const Git& git, const ObjectId& start) {
    const auto text = TRY(git.run({"rev-list", "-1", "--no-commit-header", "--format=%P %ce %s", start.str()}));
    const auto [parent, rest] = cut(text, ' ');
    const bool is_ours = !parent.empty() && trim(rest) == fmt::format("berm@localhost {}", uncommitted_subject);
    return is_ours ? ObjectId::parse(parent) : start;
}

Result<bool> holds_work(const Repository& repository, const ObjectId& commit, const Work& work) {
    const auto merged = TRY(merge_trees(repository, work.base, commit, work.tip));
    return merged.conflicts.empty() && merged.tree == TRY(tree_of(repository.git, commit));
}

Result<ObjectId> base_of_result(const Repository& repository, const ObjectId& start, const ObjectId& tip) {
    if (TRY(is_ancestor(repository.git, start, tip))) return start;
    const auto committed = TRY(committed_part_of(repository.git, start));
    return committed == start || TRY(holds_work(repository, tip, {committed, start})) ? start : committed;
}

Result<std::optional<ObjectId>> fork_of(const Git& git, const ObjectId& start, const ObjectId& tip) {
    const auto committed = TRY(committed_part_of(git, start));
    const auto fork = TRY(merge_base(git, committed, tip));
    if (!fork || fork == committed) return std::nullopt;
    // A rebase keeps each commit's author, time and subject.
    const auto marks_of = [&](const ObjectId& end) {
        return git.run({"rev-list", "--no-commit-header", "--format=%ae %at %s", end.str(), "^" + fork->str()});
    };
    const auto users = TRY(marks_of(committed));
    const auto tasks = TRY(marks_of(tip));
    const auto lines = split(users, '\n');
    const std::set originals(lines.begin(), lines.end());
    const bool has_copies =
        std::ranges::any_of(split(tasks, '\n'), [&](std::string_view mark) { return originals.contains(mark); });
    return has_copies ? std::nullopt : fork;
}

Result<std::optional<ObjectId>> without_uncommitted(const Repository& repository, const Work& work) {
    const auto& git = repository.git;
    const auto committed = TRY(committed_part_of(git, work.base));
    if (TRY(is_ancestor(git, work.base, work.tip))) return transplant(repository, work, committed, false);

    // The task rebased or amended that commit, so the first commit that has its changes stands for it.
    std::optional<ObjectId> first;
    const auto line = TRY(git.run({"rev-list", "--first-parent", work.tip.str(), "^" + committed.str()}));
    for (const auto id : split(line, '\n')) {
        const auto commit = TRY(ObjectId::parse(id));
        if (!TRY(holds_work(repository, commit, {committed, work.base}))) break;
        first = commit;
    }
    if (!first) return std::optional(work.tip);
    const auto parent = TRY(find_commit(git, first->str() + "^"));
    const auto rest = TRY(merge_trees(repository, work.base, *first, committed));
    if (!parent || !rest.conflicts.empty()) return std::nullopt;
    auto onto = *parent;
    if (rest.tree != TRY(tree_of(git, *parent))) {
        const auto message = TRY(git.run({"rev-list", "-1", "--no-commit-header", "--format=%B", first->str()}));
        onto = TRY(make_commit(repository, {rest.tree, parent, std::string(trim(message))}));
    }
    return transplant(repository, {*first, work.tip}, onto, false);
}

}  // namespace berm
