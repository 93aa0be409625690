#pragma once

// Answers the host's questions about a task's work, one repository after another.

#include "helpers/guest/collect/leftovers.hpp"

namespace berm::guest {

class Collector {
public:
    Collector(protocol::ExportLink::Peer& host, Path layer) : host_(host), layer_(std::move(layer)) {}

    // False if the message is not for the collector. A failure is sent as Failed, and the host may then ask for less.
    bool answer(const protocol::ToCollector& message);

private:
    Result<> open(const protocol::OpenRepository& given);
    Result<> inspect(protocol::RepositoryState& state);
    [[nodiscard]] std::optional<Path> place_of_worktree(const std::string& name) const;
    // A git that works on a new copy of the git directory that the task was given.
    Result<CleanGit> fresh_git(protocol::Reliance reliance);
    Result<> commit(const protocol::CommitFiles& request);
    Result<> start_packer(protocol::Reliance reliance);
    Result<> pack(const protocol::PackCommits& request);

    protocol::ExportLink::Peer& host_;
    Path layer_;
    protocol::OpenRepository given_;
    Path scratch_;
    WorkTree main_;
    std::optional<CleanGit> history_;  // on the task's refs, where it has changed any
    std::optional<CleanGit> from_start_;
    std::optional<Standby> packer_;  // on `from_start_`, for the commit that is being made
    protocol::Reliance packer_relies_on_{};
    std::optional<Child> pipe_opener_;
    int opened_ = 0;
};

// The tips of what refs, stashes, reflogs and half-done operations hold beyond the `known` commits.
Result<protocol::HeldCommits> list_held(const CleanGit& git, const Strings& known);

}  // namespace berm::guest
