#pragma once

// Decides which of the host's files may be handed to a task that has started.

#include "task/store/project.hpp"

namespace berm::cli {

class Withheld {
public:
    enum class Secrets : std::uint8_t { withheld, shown };

    // What was hidden when the task's sandbox started stays so, and what the project hides now counts too.
    static Result<Withheld> from(const Project& project, const Task& task, Secrets secrets);

    // The real path of something that the user named, or the reason why it may not go in.
    [[nodiscard]] Result<Path> admit(const Path& named) const;
    // Why the file or folder at a real path may not go in; empty if it may.
    [[nodiscard]] std::string objection_to(const Path& path, bool is_folder) const;
    // The rules of this task's own repository, which may be an added one.
    [[nodiscard]] const Withheld& of(const Task& task) const;
    // For a path from the project's top.
    [[nodiscard]] bool hides(const Path& in_project, bool is_folder) const;
    // Refuses a path that passes through a link which leads out of a checkout. A task may have made that link.
    [[nodiscard]] Result<> check_links(const Path& named) const;

private:
    std::vector<Path> checkouts_;  // every worktree has the hidden files
    std::vector<Globs> hidden_;
    Path git_directory_;
    Path data_;
    Secrets secrets_{};
    std::vector<Withheld> added_;  // for each repository that --with added
};

}  // namespace berm::cli
