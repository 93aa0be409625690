#include "git/checkout.hpp"

#include <fcntl.h>
#include <strings.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "base/tree.hpp"
#include "boundary/view/secret_files.hpp"
#include "git/worktrees.hpp"

namespace berm {
namespace {

// On a disk that ignores case, a file whose name only changes its case seems to be in its own way.
bool is_removed(const Path& top, const Path& path, const FileStatus& status, const std::set<Path>& removed) {
    return removed.contains(path) || std::ranges::any_of(removed, [&](const Path& other) {
               return strcasecmp(other.c_str(), path.c_str()) == 0 && status.st_nlink == 1 &&
                      status_of(top / other).value_or(FileStatus{}).st_ino == status.st_ino;
           });
}

// Whether something is at `path` that will not be removed first.
bool is_occupied(const Path& top, const Path& path, const std::set<Path>& removed) {
    const auto status = status_of(top / path);
    if (!status) return false;
    if (!S_ISDIR(status->st_mode)) return !is_removed(top, path, *status, removed);
    return std::ranges::any_of(names_in(top / path),
                               [&](const auto& name) { return is_occupied(top, path / name, removed); });
}

// git counts ignored files as expendable, and would replace the user's .env without a word.
Strings files_in_the_way(const Path& top, const std::vector<Change>& changes) {
    std::set<Path> removed;
    for (const auto& change : changes) {
        if (change.kind == 'D' || change.kind == 'T') removed.insert(change.path);
    }
    std::set<std::string> in_the_way;
    for (const auto& change : changes) {
        if (change.kind != 'A' && change.kind != 'T') continue;
        Path blocker;
        for (auto folder = change.path.parent(); !folder.empty(); folder = folder.parent()) {
            const auto status = status_of(top / folder);
            if (status && !S_ISDIR(status->st_mode)) blocker = folder;
        }
        const auto& suspect = blocker.empty() ? change.path : blocker;
        if (is_occupied(top, suspect, removed)) in_the_way.insert(suspect.str());
    }
    return {in_the_way.begin(), in_the_way.end()};
}

// On a disk that ignores case, git would write one of two new files over the other. A twin of a file that is there
// already counts as in the way.
Result<> refuse_twins(const Git& git, const std::vector<Change>& changes) {
    std::map<std::string, Path> added;
    std::optional<std::pair<Path, Path>> twins;
    for (const auto& change : changes) {
        if (change.kind != 'A') continue;
        if (const auto [first, is_new] = added.emplace(lower_case(change.path.str()), change.path); !is_new)
            twins.emplace(first->second, change.path);
    }
    for (const auto& [folded, path] : added) {
        for (auto folder = Path(folded).parent(); !folder.empty(); folder = folder.parent()) {
            if (const auto file = added.find(folder.str()); file != added.end()) twins.emplace(file->second, path);
        }
    }
    if (!twins || trim(TRY(git.ask({"config", "--type=bool", "core.ignorecase"})).value_or("")) != "true") return {};
    return refuse("it adds both {} and {}, and this disk ignores case. Have the task rename one of them", twins->first,
                  twins->second);
}

// Restores the files from the index, which still has them as they were before the move.
void undo_partial_move(const Git& git, const Path& top, const std::vector<Change>& changes) {
    const auto root = open_file(top, O_PATH | O_DIRECTORY).value_or(Fd());
    const auto remove = [&](const Path& path, int flags) {
        const auto parent = open_beneath(root, path.parent().empty() ? "." : path.parent(), O_PATH | O_DIRECTORY);
        return parent && unlinkat(parent->get(), path.name().c_str(), flags) == 0;
    };
    std::vector<Path> restored;
    for (const auto& change : changes) {
        if (change.kind != 'A') {
            restored.push_back(change.path);
        } else if (remove(change.path, 0)) {
            for (auto folder = change.path.parent(); !folder.empty() && remove(folder, AT_REMOVEDIR);)
                folder = folder.parent();
        }
    }
    best_effort(git.attempt({"checkout-index", "--force", "-z", "--stdin"}, nul_terminated(restored)));
}

}  // namespace

Result<Checkout> inspect_checkout(const Repository& repository) {
    return parse_status(TRY(output_of(TRY(start_status(repository, StatusOf::all_files)).finish(), "status")));
}

Result<Capture> start_status(const Repository& repository, StatusOf files) {
    // git would look into a submodule with that submodule's own configuration.
    Strings arguments{"status",       "--porcelain=v2",           "-z", "--branch", "--no-ahead-behind",
                      "--no-renames", "--ignore-submodules=dirty"};
    append(arguments, files == StatusOf::all_files ? Strings{"--untracked-files=all", "--ignored=matching"}
                                                   : Strings{"--untracked-files=no"});
    return repository.git.start(arguments);
}

Result<Checkout> parse_status(std::string_view status) {
    Checkout checkout;
    for (const auto line : split(status, '\0')) {
        if (line.starts_with("# branch.oid ") && !line.ends_with("(initial)")) {
            checkout.head = TRY(ObjectId::parse(after_fields(line, 2)));
        } else if (line.starts_with("# branch.head ") && !line.ends_with("(detached)")) {
            checkout.branch = after_fields(line, 2);
        } else if (line.starts_with("1 ")) {
            if (after_fields(line, 8).empty()) return fail("git's status has a line that is cut short");
            if (line.at(2) != '.') checkout.staged.emplace_back(after_fields(line, 8));
            if (line.at(3) != '.') checkout.edited.emplace_back(after_fields(line, 8));
        } else if (line.starts_with("u ")) {
            checkout.edited.emplace_back(after_fields(line, 10));
        } else if (line.starts_with("? ")) {
            (line.ends_with('/') ? checkout.nested_repositories : checkout.edited).emplace_back(line.substr(2));
            if (!line.ends_with('/')) checkout.untracked.emplace_back(line.substr(2));
        } else if (line.starts_with("! ")) {
            checkout.ignored.emplace_back(line.substr(2));
        }
    }
    return checkout;
}

Result<> move_checkout(const Git& git, const Path& top, const ObjectId& from, const ObjectId& to) {
    const auto changes = TRY(changes_between(git, from, to));
    TRY(refuse_twins(git, changes));
    const auto in_the_way = files_in_the_way(top, changes);
    if (!in_the_way.empty()) {
        return refuse("it would overwrite files of yours that git does not track: {}. Move them away first",
                      some_of(in_the_way));
    }
    TRY(git.attempt({"update-index", "-q", "--ignore-submodules", "--refresh"}));
    // Once the trial has passed, none of these files holds an edit of the user's.
    if (const auto tried = git.run({"read-tree", "--dry-run", "-m", "-u", from.str(), to.str()}); !tried) {
        if (!mentions(tried.error().message, "not uptodate")) return Failure(tried.error());
        return refuse(
            "it would overwrite an edit of yours, perhaps under --assume-unchanged or --skip-worktree. Commit or undo "
            "that first ({})",
            tried.error().message);
    }
    const auto moved = git.run({"read-tree", "-m", "-u", from.str(), to.str()});
    if (moved) return {};
    undo_partial_move(git, top, changes);
    return Failure(moved.error());
}

void forget_if_gone(const Repository& repository, const Path& worktree) {
    if (!worktree.empty() && !exists(worktree))
        best_effort(repository.git.run({"worktree", "remove", "--force", "--", worktree.str()}));
}

Result<std::optional<Path>> worktree_of(const Repository& repository, const std::string& branch_ref) {
    Path worktree;
    for (const auto& line : TRY(worktree_facts(repository.git))) {
        if (line.starts_with("worktree ")) worktree = after_fields(line, 1);
        if (line == "branch " + branch_ref && exists(worktree)) return std::optional(worktree);
    }
    return std::nullopt;
}

std::vector<Path> leave_out_secrets(const Path& top, Checkout& checkout) {
    std::set<Path> secrets;
    for (const auto& path : checkout.untracked) {
        if (looks_secret(top / path)) secrets.insert(path);
    }
    std::erase_if(checkout.edited, [&](const Path& path) { return secrets.contains(path); });
    return {secrets.begin(), secrets.end()};
}

Fd hold_steady(const Repository& repository) {
    auto lock = open_file(repository.common_directory / mirror_lock, O_RDONLY | O_NOFOLLOW | O_NONBLOCK).value_or(Fd());
    while (lock && flock(lock.get(), LOCK_SH) < 0 && errno == EINTR) {
    }
    return lock;
}

std::string notice_of_secrets_left_out(const Strings& paths) {
    return fmt::format("left out of the sandbox: {} (--env-file or --copy passes one in)", some_of(paths));
}

bool has_large_index(const Repository& repository) {
    constexpr off_t smallest = 200'000;
    return status_of(repository.git_directory / "index").value_or(FileStatus{}).st_size >= smallest;
}

}  // namespace berm
