#pragma once

// The project in which a command was typed: its repository, its store, and the tiers that can run its tasks.

#include "task/store/store.hpp"
#include "tiers/tiers.hpp"

namespace berm {

struct Project {
    Host host;
    Path directory;
    Repository repository;
    Store store;
    Tiers tiers = Tiers::built_in();
    std::shared_ptr<const Project> lasting;  // set where this one's new git objects are temporary
    std::optional<Work> checked;             // set by `berm check`, whose settings come from this work's base

    static Result<Project> here();
    static Result<Project> around(const Path& folder);
    // For a command that makes no branch.
    [[nodiscard]] Result<Project> with_temporary_objects() const;
    // The checkout that a task was started in, which may be another worktree; this one if that is gone.
    [[nodiscard]] Repository checkout_of(const TaskRecord& record) const;
};

}  // namespace berm
