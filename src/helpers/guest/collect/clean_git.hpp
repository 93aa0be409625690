#pragma once

// Runs the host's git program on a git directory that the collector made. That git reads the task's objects and a copy
// of its refs, never its configuration, so none of the task's hooks, monitors or filters runs.

#include "base/process.hpp"
#include "protocol/collector_messages.hpp"

namespace berm::guest {

class CleanGit {
public:
    // Makes `directory` from the regular files of `source`. Indexes are left out.
    static Result<CleanGit> make(protocol::ExportLink::Peer& host, const protocol::OpenRepository& given,
                                 const Path& directory, const Path& source, protocol::Reliance reliance);

    [[nodiscard]] CleanGit with_variable(const std::string& name, const Path& value) const;
    [[nodiscard]] CleanGit with_work_tree(const Path& tree) const;
    [[nodiscard]] CleanGit relying_on(protocol::Reliance reliance) const;
    [[nodiscard]] const Path& directory() const { return directory_; }

    // A commit's id, or "ref: " and a name.
    [[nodiscard]] Result<> set_head(const std::string& text) const;

    [[nodiscard]] Result<Capture> start(const Strings& arguments, std::string_view input) const;
    // git reads its configuration at once, and some commands also read and lock the index.
    [[nodiscard]] Result<Standby> start_ahead(const Strings& arguments) const;
    // Waits for git, and tells the host each second that git is still at work.
    [[nodiscard]] Result<Captured> finish(Capture& running, const ChunkHandler& on_output = {}) const;
    // Like `finish`, for a command that must succeed.
    [[nodiscard]] Result<std::string> await_output(Capture& running, std::string_view command) const;
    [[nodiscard]] Result<Captured> attempt(const Strings& arguments, std::string_view input = {},
                                           const ChunkHandler& on_output = {}) const;
    // What `git config` finds. A file that is missing or malformed has nothing, but a git that was killed is an error.
    [[nodiscard]] Result<std::string> search_config(const Path& file, const Strings& query) const;
    [[nodiscard]] Result<std::string> run(const Strings& arguments, std::string_view input = {}) const;
    // The commit that a name leads to. Empty if there is none, or git cannot tell.
    [[nodiscard]] std::string commit_named(const std::string& name) const;

private:
    protocol::ExportLink::Peer* host_ = nullptr;
    Invocation base_;
    Path directory_;
    Strings given_objects_;
    Path task_objects_;
};

Path top_of(const protocol::OpenRepository& given);
// A file's content. Empty unless it is a regular file of a modest size.
std::string small_file(const Path& path);
// An error that quotes the last line of git's own complaint.
Failure failure_of(const Captured& outcome, std::string_view command);

// Where the collector has a path that the task could write.
std::optional<Path> place_in_collector(const protocol::OpenRepository& given, const Path& in_task);

// Gives `git` those of the task's own settings that decide what `git add` takes, and that name no program: its global
// ignore file, and how it treats line ends and modes.
Result<> adopt_task_settings(const protocol::OpenRepository& given, const CleanGit& git);

}  // namespace berm::guest
