#pragma once

#include "workspace/import/context.hpp"

namespace berm {

struct TaskCommits {
    ObjectId head;  // the start, or a descendant of it
    // Commits that are not beneath `head`: other branches, stashes, rewritten history. By what the task called them.
    std::vector<std::pair<std::string, ObjectId>> others;
    bool midway = false;  // it ended in a merge or a rebase
};

// Brings the task's commits into the user's repository, through quarantine. No git ever opens the task's git directory:
// refs are parsed here, and objects are copied out of it. Commits that fail a check are left behind, with a notice.
Result<TaskCommits> import_commits(const ImportContext& context);

}  // namespace berm
