#include "rig/branches.hpp"

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "git/merging.hpp"
#include "remote/manifest.hpp"
#include "settings/task_name.hpp"

namespace berm::rig {
namespace {

constexpr const char* edit_pin = "laptops-edit";

// The branch with the user's edit of it. If the task has gone on meanwhile, that is a merge, or nothing for a conflict.
Result<std::optional<ObjectId>> with_edit(const Repository& repository, const ObjectId& tip, const Work& edit) {
    const auto& git = repository.git;
    if (tip == edit.base || TRY(is_ancestor(git, tip, edit.tip))) return std::optional(edit.tip);
    if (TRY(is_ancestor(git, edit.tip, tip)) && !TRY(is_ancestor(git, edit.tip, edit.base))) return std::optional(tip);
    const auto merged = TRY(merge_trees(repository, edit.base, tip, edit.tip));
    if (!merged.conflicts.empty()) return std::nullopt;
    return std::optional(TRY(make_commit(repository, {.tree = merged.tree,
                                                      .parent = tip,
                                                      .message = "Merge the commits that were made on the laptop",
                                                      .merged = {edit.tip}})));
}

}  // namespace

Result<Strings> take_edits(const Repository& repository, const std::vector<protocol::BranchEdit>& edits) {
    Strings conflicting;
    for (const auto& edit : edits) {
        const auto& git = repository.git;
        const auto task = TRY(TaskName::parse(edit.task));
        const auto tip = TRY(find_ref(git, task.branch_ref()));
        // The laptop may not have heard that an earlier edit was taken, and the task may have rebased that since.
        const auto pin = task.pin_prefix() + edit_pin;
        const auto earlier = TRY(find_ref(git, pin));
        Work work{TRY(ObjectId::parse(edit.from)), TRY(ObjectId::parse(edit.to))};
        if (!tip || earlier == work.tip) continue;
        if (earlier && TRY(is_ancestor(git, work.base, *earlier)) && TRY(is_ancestor(git, *earlier, work.tip)))
            work.base = *earlier;
        if (const auto joined = TRY(with_edit(repository, *tip, work))) {
            TRY(git.run({"update-ref", "--stdin"}, fmt::format("update {} {} {}\nupdate {} {}\n", task.branch_ref(),
                                                               *joined, *tip, pin, work.tip)));
        } else {
            conflicting.push_back(edit.task);
        }
    }
    return conflicting;
}

Result<> list_branches(const Repository& repository, std::uint64_t last_listing, protocol::ReturnedWork& into) {
    const auto lock = TRY(locked_file(repository.common_directory / "berm-listing-lock"));
    const auto file = repository.common_directory / "berm-listing";
    const auto stored = contents_of(file);
    const auto [series, count] = cut(stored, ' ');
    const auto latest = parse_unsigned(count).value_or(0);
    into.series = latest == 0 || latest < last_listing ? random_hex(8) : std::string(series);
    into.listing = std::max(latest, last_listing) + 1;
    TRY(replace_file(file, fmt::format("{} {}", into.series, into.listing), Durability::cached));
    for (const auto& [ref, tip] : TRY(list_refs(repository.git, {std::string(remote::task_branches)})))
        into.branches.push_back({ref.substr(remote::task_branches.size()), tip.str()});
    for (const auto& [ref, id] : TRY(list_refs(repository.git, {"refs/berm/"}))) {
        const std::string name(after(ref, "refs/berm/"));
        const auto [task, rest] = cut(name, '/');
        if (rest == edit_pin) into.edits.push_back({std::string(task), id.str()});
        if (remote::is_saved_work(rest) && !contains(name, '"')) into.saved.push_back({name, id.str()});
    }
    return {};
}

}  // namespace berm::rig
