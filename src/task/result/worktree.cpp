#include "task/result/worktree.hpp"

#include "base/task_tree.hpp"
#include "git/checkout.hpp"
#include "layers/carried_layer.hpp"
#include "review/reviewer.hpp"

namespace berm {
namespace {

std::string left_at_ref(const TaskName& name) {
    return name.pin_prefix() + "left-at";
}

Result<bool> is_left_behind(const Repository& opened, const TaskName& name) {
    return TRY(find_ref(opened.git, left_at_ref(name))) && !TRY(opened.git.ask({"symbolic-ref", "--quiet", "HEAD"}));
}

Result<bool> has_own_commits(const Repository& opened, const TaskName& name) {
    return TRY(find_commit(opened.git, "HEAD")) != TRY(find_ref(opened.git, left_at_ref(name)));
}

Result<std::optional<Repository>> opened_worktree(const TaskRecord& record) {
    if (record.worktree.empty() || !exists(record.worktree / ".git")) return std::nullopt;
    auto opened = Repository::at(record.worktree);
    if (opened) return std::optional(std::move(*opened));
    return fail("cannot look into {}: {}. If the repository was moved, `git worktree repair` mends that",
                record.worktree, opened.error().message);
}

// Refuses where moving the worktree from there would leave commits of the user's behind.
Result<ObjectId> place_left_at(const Repository& opened, const TaskRecord& record) {
    const auto head = TRY(find_commit(opened.git, "HEAD"));
    if (head && !TRY(has_own_commits(opened, record.name))) return *head;
    return refuse(
        "{} has commits that are on no branch. Keep them with `git switch -c NAME` there, and open the task "
        "elsewhere with --path",
        record.worktree);
}

Result<Strings> risky_paths(const Repository& repository, const ObjectId& from, const Work& work, const Path& scratch) {
    std::set<Path> arriving;
    for (const auto& change : TRY(changes_between(repository.git, from, work.tip))) arriving.insert(change.path);
    std::set<std::string> risky;
    if (arriving.empty()) return Strings{};
    for (const auto& finding : TRY(review::findings_in(repository, work, scratch, {}))) {
        if (finding.holds_back() && (finding.path.empty() || arriving.contains(finding.path)))
            risky.insert(finding.path.empty() ? finding.message : finding.path.str());
    }
    return Strings(risky.begin(), risky.end());
}

}  // namespace

Result<std::optional<std::string>> move_worktree(const Repository& repository, const TaskName& name,
                                                 const ObjectId& from, const Work& work, const Path& scratch) {
    const auto worktree = TRY(worktree_of(repository, name.branch_ref()));
    if (!worktree) return std::nullopt;
    const auto opened = TRY(Repository::at(*worktree));
    const auto risky = TRY(risky_paths(repository, from, work, scratch));
    if (risky.empty()) {
        TRY(move_checkout(opened.git, opened.top, from, work.tip));
        return std::nullopt;
    }
    TRY(leave_behind(opened, name, from));
    return std::optional(
        fmt::format("{0} was left as it is, off the branch, since the new work has findings: {1}. After `berm review "
                    "{2}`, `berm open {2}` brings it up to date",
                    opened.top, some_of(risky), name));
}

Result<> leave_behind(const Repository& opened, const TaskName& name, const ObjectId& commit) {
    TRY(set_ref(opened.git, left_at_ref(name), commit));
    TRY(opened.git.run({"update-ref", "--no-deref", "HEAD", commit.str()}));
    return {};
}

Result<bool> is_worktree_left_behind(const TaskRecord& record) {
    const auto opened = TRY(opened_worktree(record));
    return opened && TRY(is_left_behind(*opened, record.name));
}

Result<bool> show_snapshot(const TaskRecord& record, const ObjectId& snapshot) {
    const auto opened = TRY(opened_worktree(record));
    if (!opened) return false;
    const bool is_on_branch = TRY(worktree_of(*opened, record.name.branch_ref())) == opened->top;
    if (!is_on_branch && !TRY(is_left_behind(*opened, record.name))) return false;
    const auto head = is_on_branch ? TRY(find_commit(opened->git, "HEAD")) : TRY(place_left_at(*opened, record));
    TRY(move_checkout(opened->git, opened->top, head.value(), snapshot));
    TRY(leave_behind(*opened, record.name, snapshot));
    return true;
}

Result<bool> rejoin_worktree(const TaskRecord& record, const ObjectId& tip) {
    const auto opened = TRY(opened_worktree(record));
    if (!opened || !TRY(is_left_behind(*opened, record.name))) return false;
    TRY(move_checkout(opened->git, opened->top, TRY(place_left_at(*opened, record)), tip));
    TRY(opened->git.run({"symbolic-ref", "HEAD", record.name.branch_ref()}));
    TRY(delete_refs(opened->git, {left_at_ref(record.name)}));
    return true;
}

Result<bool> has_edits_in_worktree(const TaskRecord& record) {
    const auto opened = TRY(opened_worktree(record));
    if (!opened) return false;
    if (TRY(is_left_behind(*opened, record.name)) && TRY(has_own_commits(*opened, record.name))) return true;
    const auto checkout = TRY(inspect_checkout(*opened));
    return !checkout.is_clean() || !checkout.nested_repositories.empty();
}

Result<Strings> ignored_in_worktree(const TaskRecord& record) {
    const auto opened = TRY(opened_worktree(record));
    if (!opened) return Strings{};
    auto ignored = TRY(inspect_checkout(*opened)).ignored;
    for (const auto& dependency : find_dependencies(opened->top, ignored)) std::erase(ignored, dependency.path);
    std::erase_if(ignored, [&](const Path& path) { return is_in_cache(path) || is_generated(opened->top / path); });
    return names_of(ignored);
}

}  // namespace berm
