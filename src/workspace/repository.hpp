#pragma once

#include "workspace/git_config.hpp"

namespace berm {

// One of the user's checkouts, and a git that is safe to run in it.
struct Repository {
    Git git;
    GitConfig config;
    Path top;
    Path git_directory;
    Path common_directory;  // shared by all linked worktrees

    // The repository around a folder, whose path has its links resolved.
    static Result<Repository> around(const Path& directory);
    // The one whose top is exactly this folder: a submodule, or another worktree.
    static Result<Repository> at(const Path& top);

    // A folder without git, whose git directory berm keeps elsewhere.
    static Result<Repository> of_plain_folder(const Path& top, const Path& git_directory);

    // Of `paths`, those whose `filter` attribute names one of `filters`. `view` says where attributes are read.
    [[nodiscard]] static Result<std::set<Path>> filtered_by(const Git& view, const std::vector<Path>& paths,
                                                            const std::set<std::string>& filters);
};

}  // namespace berm
