#include "layers/import/users_work.hpp"

#include "git/restorer.hpp"
#include "git/uncommitted.hpp"
#include "layers/frozen.hpp"

namespace berm {
namespace {

// The paths that each of the task's commits changes, merges apart.
Result<std::vector<std::vector<Path>>> paths_of_commits(const ImportContext& context, const Work& commits) {
    const auto& git = context.repository.git;
    Strings range{"rev-list", "--no-merges", commits.tip.str(), "^" + commits.base.str()};
    for (const auto& base : context.bases) range.push_back("^" + base.str());
    const auto listing = TRY(git.run({"diff-tree", "--stdin", "-r", "-z", "--no-renames"}, TRY(git.run(range))));
    const auto pieces = split(listing, '\0');
    std::vector<std::vector<Path>> all;
    for (std::size_t at = 0; at < pieces.size(); ++at) {
        if (!pieces[at].starts_with(':')) {
            all.emplace_back();
        } else if (!all.empty()) {
            all.back().emplace_back(pieces.at(++at));
        }
    }
    return all;
}

// `git commit -a` sweeps the user's work up with the task's own. With nobody watching, only a commit of nothing but the
// user's files shows that the task was asked to commit them.
Result<bool> commits_users_work(const ImportContext& context, const Given& given, const ObjectId& head) {
    const auto shown = given.view().shown;
    const auto users = TRY(paths_between(context.repository.git, shown.base, shown.tip));
    const auto is_users = [&](const Path& path) { return users.contains(path); };
    return std::ranges::any_of(TRY(paths_of_commits(context, {shown.base, head})), [&](const auto& paths) {
        return given.is_attended ? std::ranges::any_of(paths, is_users) : std::ranges::all_of(paths, is_users);
    });
}

// A commit on `head` with the user's files that the task's commits left alone, or took only as far as they were staged.
// Any other version that the task committed must be in the result's files, where a review sees it, or be undone there.
Result<ObjectId> commit_of_rest(const ImportContext& context, const Given& given, const ObjectId& head) {
    const auto& git = context.repository.git;
    const auto [shown, real] = given.view();
    const auto committed = TRY(paths_between(git, shown.base, head));
    const auto beyond_staged = given.staged && !given.synced ? TRY(paths_between(git, *given.staged, head)) : committed;
    const auto users = TRY(paths_between(git, shown.base, shown.tip));
    auto rest = TRY(changes_between(git, head, shown.tip));
    std::erase_if(rest, [&](const Change& change) {
        return !users.contains(change.path) || (committed.contains(change.path) && beyond_staged.contains(change.path));
    });
    // The user's edits of hidden files will go into this commit.
    if (rest.empty() && shown.tip == real.tip) return head;
    return with_parent(context.repository, TRY(with_files(context.repository, head, rest, context.scratch)), head,
                       uncommitted_subject);
}

// git carries uncommitted work along to another branch. It is still the user's, as long as the task has not touched it.
Result<ObjectId> without_carried_work(const ImportContext& context, const Work& shown, const TaskWork& work) {
    const auto& git = context.repository.git;
    const auto users = TRY(paths_between(git, shown.base, shown.tip));
    const auto touched = TRY(paths_between(git, shown.tip, work.files));
    auto back = TRY(changes_between(git, work.files, work.head));
    std::erase_if(back, [&](const Change& one) { return !users.contains(one.path) || touched.contains(one.path); });
    return with_files(context.repository, work.files, back, context.scratch);
}

}  // namespace

Result<std::optional<Work>> tell_users_work_apart(const ImportContext& context, const Given& given, TaskWork& work) {
    const auto& git = context.repository.git;
    const auto shown = given.view().shown;
    if (work.head == shown.base) work.head = shown.tip;
    if (shown.base == shown.tip || TRY(is_ancestor(git, shown.tip, work.head))) return std::nullopt;
    const bool builds_on_head = TRY(is_ancestor(git, shown.base, work.head));
    if (!builds_on_head && work.is_off_branch) {
        work.files = TRY(without_carried_work(context, shown, work));
        return std::nullopt;
    }
    std::optional<Work> rest;
    if (builds_on_head && TRY(commits_users_work(context, given, work.head)))
        rest = {work.head, TRY(commit_of_rest(context, given, work.head))};
    Restorer restorer(context.for_restorer(), shown);
    if (!rest && given.staged && !given.synced)
        restorer.leave_out(TRY(changes_between(git, shown.base, *given.staged)));
    work.head = rest ? rest->tip : TRY(restorer.restore(work.head));
    if (work.lacks_users_work) work.files = work.head;
    return rest;
}

}  // namespace berm
