#pragma once

// The worktree that `berm open` makes. It is outside any sandbox, where an editor may run what it finds.

#include "task/store/record.hpp"

namespace berm {

// For a branch that is about to move from `from` to the work's tip. A worktree on it moves too, unless that would bring
// in a finding that holds work back. It is then left behind, off the branch, and the notice says so.
Result<std::optional<std::string>> move_worktree(const Repository& repository, const TaskName& name,
                                                 const ObjectId& from, const Work& work, const Path& scratch);
// Takes a worktree off the task's branch, and notes that it has the files of `commit`.
Result<> leave_behind(const Repository& opened, const TaskName& name, const ObjectId& commit);
Result<bool> is_worktree_left_behind(const TaskRecord& record);
// Moves the worktree to a snapshot of the running task, off the branch. False if there is none.
Result<bool> show_snapshot(const TaskRecord& record, const ObjectId& snapshot);
// Puts a worktree that was left behind on the branch again. False if there is none.
Result<bool> rejoin_worktree(const TaskRecord& record, const ObjectId& tip);
// Uncommitted edits count, and so do commits made while the worktree was left behind.
Result<bool> has_edits_in_worktree(const TaskRecord& record);
// Ignored files that the user made there, such as a .env. Installed packages and caches can be made again.
Result<Strings> ignored_in_worktree(const TaskRecord& record);

}  // namespace berm
