#pragma once

// What berm must know of a project to bring an agent's files from it, and from the paths that those name.

#include "boundary/view/globs.hpp"

namespace berm::agents {

struct ProjectView {
    Path main_checkout;           // differs from the project in a linked worktree
    std::vector<Path> ignored;    // by git. These, and the next two, are relative to the project
    std::vector<Path> requested;  // with --copy or --carry
    Globs hidden;
    // Whether the user lets the project's files name this path, which has its links resolved.
    std::function<bool(const Path&)> is_trusted;
};

// Whether a path lies in one of the `trusted`, each of which ends with a NUL.
inline bool lists_path(std::string_view trusted, const Path& path) {
    return std::ranges::any_of(split(trusted, '\0'), [&](const Path& listed) { return listed.contains(path); });
}

}  // namespace berm::agents
