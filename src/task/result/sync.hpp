#pragma once

// Works out how to bring the user's later commits and edits into a running task, as `git pull --rebase --autostash`
// would. All merging is done on the host, on a snapshot, so a conflict changes nothing inside.

#include "task/store/project.hpp"

namespace berm {

struct SyncPlan {
    Strings command;   // for the sandbox; it takes all of the change or none
    std::string pack;  // its input: the new commits, and a patch
    Synced synced;
    std::optional<Work> applied;  // what `apply` took before, on the new start
    std::size_t commits = 0;
    std::size_t files = 0;
};

// What the command's script is called. `sync` logs what it brought, in place of that script.
constexpr const char* sync_script_name = "berm-sync";
// The status of the command where the task has moved on since the snapshot.
constexpr int sync_came_too_late = 75;

// Nothing if the task has all that the checkout has.
Result<std::optional<SyncPlan>> plan_sync(const Project& project, const Task& task);
// Once the command has succeeded.
Result<> note_sync(const Project& project, Task& task, const SyncPlan& plan);

}  // namespace berm
