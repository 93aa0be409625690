#include "verdict/history_findings.hpp"

#include "git/checkout.hpp"
#include "git/merging.hpp"
#include "git/uncommitted.hpp"
#include "review/reviewer.hpp"

namespace berm {
namespace {

Result<review::Findings> rewritten_commits(const Git& git, const ObjectId& committed, const ObjectId& tip) {
    const auto head = TRY(find_commit(git, "HEAD"));
    if (!head || TRY(is_ancestor(git, committed, tip)) || !TRY(is_ancestor(git, committed, *head)))
        return review::Findings{};
    const auto listing =
        TRY(git.run({"rev-list", "--no-commit-header", "--format=%h %s", committed.str(), "^" + tip.str()}));
    const auto lines = split(listing, '\n');
    return review::Findings{{"history",
                             review::Severity::ask,
                             {},
                             fmt::format("merging rewrites or drops {} of your branch: {}",
                                         count_of(lines.size(), "commit"), some_of({lines.begin(), lines.end()}))}};
}

// git would count those changes as merged from then on, and no diff against the start shows that they are missing.
Result<review::Findings> undone_merges(const Repository& repository, const Work& work) {
    const auto& git = repository.git;
    Strings arguments{"rev-list", "--boundary", work.tip.str(), "--not", work.base.str()};
    append(arguments, users_refs_arguments());
    const auto listing = TRY(git.run(arguments));
    review::Findings findings;
    for (const auto line : split(listing, '\n')) {
        if (!line.starts_with('-')) continue;
        const auto other = TRY(ObjectId::parse(line.substr(1)));
        const auto fork = TRY(merge_base(git, work.base, other));
        if (!fork || fork == other) continue;
        const auto files = TRY(make_commit(repository, {TRY(tree_of(git, work.tip)), fork}));
        const auto merged = TRY(merge_trees(repository, *fork, files, other));
        Strings undone;
        for (const auto& change : TRY(changes_between(git, files, merged.tree))) {
            if (!contains(merged.conflicts, change.path.str())) undone.push_back(change.path.str());
        }
        if (!undone.empty())
            findings.push_back({"history",
                                review::Severity::ask,
                                {},
                                fmt::format("it has {} in its history, but undoes its changes to {}", other.brief(),
                                            some_of(undone))});
    }
    return findings;
}

Result<review::Findings> removed_uncommitted_work(const Repository& repository, const TaskRecord& record,
                                                  const ObjectId& committed, const Work& work, const Path& scratch) {
    const auto& git = repository.git;
    review::Findings findings;
    if (committed == work.base) return findings;
    const auto by_path = [&](const ObjectId& from, const ObjectId& to) -> Result<std::map<Path, Change>> {
        std::map<Path, Change> found;
        for (auto& change : TRY(changes_between(git, from, to))) found.emplace(change.path, change);
        return found;
    };
    const auto blob_of = [](const Change& change) {
        return change.kind == 'D' || change.mode == gitlink_mode ? "" : change.object;
    };
    const auto users = TRY(by_path(committed, work.base));
    const auto before = TRY(by_path(work.base, committed));
    auto tasks = TRY(by_path(record.taken.value_or(work.base), work.tip));
    std::erase_if(tasks, [&](const auto& change) { return !users.contains(change.first); });
    if (tasks.empty()) return findings;
    const auto checkout = TRY(inspect_checkout(repository));
    for (const auto& [path, change] : tasks) {
        if (!contains(checkout.edited, path) && !contains(checkout.staged, path)) continue;
        const Strings versions{blob_of(before.at(path)), blob_of(users.at(path)), blob_of(change)};
        if (change.kind == 'D' || versions[2] == versions[0] ||
            !TRY(review::find_kept_line(repository, versions, scratch)))
            findings.push_back({"uncommitted", review::Severity::ask, path, "it removes your uncommitted work"});
    }
    return findings;
}

}  // namespace

Result<review::Findings> history_findings(const Project& project, const TaskRecord& record, const Work& work) {
    if (work.base == work.tip) return review::Findings{};
    const auto& repository = project.repository;
    const auto committed = TRY(committed_part_of(repository.git, work.base));
    auto findings = TRY(rewritten_commits(repository.git, committed, work.tip));
    append(findings, TRY(undone_merges(repository, work)));
    append(findings, TRY(removed_uncommitted_work(repository, record, committed, work, project.store.scratch())));
    return findings;
}

}  // namespace berm
