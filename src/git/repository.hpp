#pragma once

// One of the user's checkouts, and a git that is safe to run in it.

#include <memory>

#include "boundary/git/git_config.hpp"

namespace berm {

class ScratchFolder;

struct Repository {
    Git git;
    GitConfig config;
    Path top;
    Path git_directory;
    Path common_directory;                                   // shared by all linked worktrees
    std::shared_ptr<const ScratchFolder> temporary_objects;  // where new objects go, if not into the repository

    // For work that is only looked at, which must not make the user's repository grow. No ref may name the new objects.
    [[nodiscard]] Result<Repository> with_temporary_objects(const Path& scratch) const;
    // Like `at`, for a submodule or a worktree whose new objects last as long as this one's.
    [[nodiscard]] Result<Repository> related(const Path& other_top) const;
    [[nodiscard]] std::vector<Path> object_folders() const;

    // The repository around a folder, whose path has its links resolved.
    static Result<Repository> around(const Path& directory);
    // The repository whose top is exactly this folder: a submodule, or another worktree.
    static Result<Repository> at(const Path& top);

    // A folder without git, whose git directory berm keeps elsewhere.
    static Result<Repository> of_plain_folder(const Path& top, const Path& git_directory);

    // Of `paths`, those whose `filter` attribute names one of `filters`. `view` says where attributes are read.
    [[nodiscard]] static Result<std::set<Path>> filtered_by(const Git& view, const std::vector<Path>& paths,
                                                            const std::set<std::string>& filters);
};

}  // namespace berm
