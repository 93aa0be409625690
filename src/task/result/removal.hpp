#pragma once

// Removes tasks, and tells beforehand what would be lost with one.

#include <span>

#include "task/store/attempts.hpp"
#include "task/store/project.hpp"

namespace berm {

// The branches and tags that are no task's. Their names are listed once, since git reads every task's branch to do it.
class UsersRefs {
public:
    explicit UsersRefs(const Git& git) : git_(git) {}
    Result<bool> reach(const ObjectId& commit);

private:
    const Git& git_;
    std::optional<std::string> excluded_;  // as rev-list reads them
};

// What would be lost with a task, in words; nothing if all its work has been taken. The caller holds it, settled.
Result<std::optional<std::string>> work_at_stake(const Project& project, Task& task, UsersRefs& users_refs);
// Like `work_at_stake`, for a task and its attempts, which the caller holds too. Once the chosen work has been taken,
// the attempts that lost to it are at stake only for what was done to them afterwards.
Result<std::optional<std::string>> work_at_stake(const Project& project, Task& main, std::span<Attempt> attempts,
                                                 UsersRefs& users_refs);

// Removes the branch, the refs, the worktree that `berm open` made, and the folder. The caller holds the task.
Result<> remove_task(const Project& project, const Task& task);
// Like `remove_task`, with one change to the refs for all. After a failure, some may have gone.
Result<> remove_tasks(const Project& project, std::span<const Task> tasks);

// Leaves only the log. The record goes first, so that a killed removal leaves no half of a task.
Result<> empty_task_folder(const TaskFolder& folder);
Result<> remove_task_folder(const TaskFolder& folder);

}  // namespace berm
