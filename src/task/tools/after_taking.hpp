#pragma once

// What the user is told once a task's work has been taken: which commits missed the git hooks, and what to install.
// The task's log holds the facts about hooks.

#include "git/take.hpp"
#include "task/store/task.hpp"

namespace berm::tools {

// In the log, the command follows.
constexpr const char* skipped_hooks_mark = "without git's hooks, ";

void note_hooks_brought(const TaskFolder& folder);
// For a commit that berm made of what a task left uncommitted.
void note_own_commit(const Repository& repository, const TaskFolder& folder, const ObjectId& commit);

struct Landing {
    bool is_squashed = false;
    bool is_in_checkout = true;
};

Strings remarks_on_taking(const Repository& repository, const Task& task, const Work& work, const Taken& taken,
                          Landing landing);

}  // namespace berm::tools
