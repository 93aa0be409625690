#pragma once

// The user's checkout: its status, a commit of its uncommitted work, and moving its files to another commit.

#include "git/history.hpp"

namespace berm {

// The checkout as `git status` sees it.
struct Checkout {
    std::optional<ObjectId> head;  // nothing before the first commit
    std::string branch;            // empty when detached
    std::vector<Path> staged;
    std::vector<Path> edited;  // differs from the index, or is untracked
    std::vector<Path> ignored;
    std::vector<Path> untracked;            // also listed in `edited`
    std::vector<Path> nested_repositories;  // untracked ones

    [[nodiscard]] bool is_clean() const { return staged.empty() && edited.empty(); }
};

Result<Checkout> inspect_checkout(const Repository& repository);
// The two halves of inspect_checkout. The search for untracked and ignored files takes half of git's time.
enum class StatusOf : std::uint8_t { all_files, tracked_files };
Result<Capture> start_status(const Repository& repository, StatusOf files);
Result<Checkout> parse_status(std::string_view status);

// Moves the files from one commit to another, and the index that `git` uses with them. It refuses, and changes nothing,
// where that would overwrite something that `from` does not have.
Result<> move_checkout(const Git& git, const Path& top, const ObjectId& from, const ObjectId& to);

// Makes git forget a worktree whose folder is gone.
void forget_if_gone(const Repository& repository, const Path& worktree);
// The worktree in which a branch is checked out, if any.
Result<std::optional<Path>> worktree_of(const Repository& repository, const std::string& branch_ref);

// Takes the untracked files that look like secrets out of what a snapshot would commit, and returns them.
std::vector<Path> leave_out_secrets(const Path& top, Checkout& checkout);
std::string notice_of_secrets_left_out(const Strings& paths);

// A rig rewrites its mirror of a laptop's checkout under this lock, which is in the git directory.
constexpr const char* mirror_lock = "berm-mirror-lock";
// While the result is held, a mirror is not halfway between two states. Any other checkout has no such lock.
Fd hold_steady(const Repository& repository);

// From about 2,000 files on, git's work on the whole index is worth avoiding or sharing out.
bool has_large_index(const Repository& repository);

}  // namespace berm
