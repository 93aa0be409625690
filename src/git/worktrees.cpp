#include "git/worktrees.hpp"

#include "base/console.hpp"
#include "base/tree.hpp"
#include "git/checkout.hpp"
#include "git/snapshot.hpp"

namespace berm {

Result<Strings> worktree_facts(const Git& git) {
    // git has -z for this only since 2.36. Without it, a path ends at the line that always comes next.
    const auto listing = TRY(git.run({"worktree", "list", "--porcelain"}));
    Strings facts;
    for (std::string_view rest = listing; !rest.empty();) {
        const auto [line, after_line] = cut(rest, '\n');
        rest = after_line;
        const bool ends_path = line == "bare" || (line.starts_with("HEAD ") && ObjectId::parse(after(line, " ")));
        if (!facts.empty() && facts.back().starts_with("worktree ") && !ends_path) {
            facts.back().append("\n").append(line);
        } else {
            facts.emplace_back(line);
        }
    }
    return facts;
}

Result<ObjectId> commit_edits(const Repository& opened, const ObjectId& tip, const Path& scratch_folder) {
    const auto scratch = TRY(ScratchFolder::make_in(scratch_folder));
    auto checkout = TRY(inspect_checkout(opened));
    leave_out_secrets(opened.top, checkout);
    const auto snapshot = TRY(snapshot_checkout(opened, checkout, scratch.path() / "index"));
    for (const auto& notice : snapshot.notices) say(notice);
    if (snapshot.commit == tip) return tip;
    auto commit = TRY(
        make_commit(opened, {TRY(tree_of(opened.git, snapshot.commit)), tip, "Edits made between runs of the task"}));
    TRY(set_ref(opened.git, "HEAD", commit));
    TRY(opened.git.run({"read-tree", "--reset", commit.str()}));
    say(fmt::format("your uncommitted edits in {} are now a commit on the task's branch", opened.top));
    return commit;
}

}  // namespace berm
