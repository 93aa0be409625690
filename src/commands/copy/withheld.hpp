#pragma once

// Decides which of the host's files may be handed to a task that has started.

#include "base/files.hpp"
#include "base/host.hpp"
#include "boundary/view/globs.hpp"
#include "git/repository.hpp"
#include "protocol/access_messages.hpp"

namespace berm::cli {

class Withheld {
public:
    enum class Secrets : std::uint8_t { withheld, shown };

    static constexpr const char* objection_to_hidden = "is hidden from the task, or held out";

    // With no project, only the rules that need none.
    Withheld(const Host& host, Secrets secrets) : data_(real_path(host.data).value_or(host.data)), secrets_(secrets) {}
    // `checkout` is the one that the task started in.
    static Result<Withheld> in(const Host& host, const Repository& repository, const Path& checkout,
                               std::vector<Globs> hidden, Secrets secrets);
    // For a repository that --with added.
    void add(Withheld added) { added_.push_back(std::move(added)); }
    [[nodiscard]] std::vector<protocol::Worktree> worktrees() const;
    void add_worktree(const protocol::Worktree& worktree);

    // The real path of something that the user named, or the reason why it may not go in.
    [[nodiscard]] Result<Path> admit(const Path& named) const;
    // Why the file or folder at a real path may not go in; empty if it may.
    [[nodiscard]] std::string objection_to(const Path& path, bool is_folder) const;
    // The rules of this task's own repository, which may be an added one.
    [[nodiscard]] const Withheld& of(const Path& checkout) const;
    // For an absolute path, in any checkout. It does not look at the disk.
    [[nodiscard]] bool is_hidden(const Path& path, bool is_folder) const;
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
