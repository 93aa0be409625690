#pragma once

// Takes what the collector found in one repository, with all its objects checked, into the user's repository.

#include "layers/import/import.hpp"

namespace berm {

struct TaskWork {
    ObjectId head;   // the last commit that the task made, or that it moved to
    ObjectId files;  // a commit that has the files as the task left them
    std::optional<ObjectId> merge_head;
    std::vector<SavedCommit> others;
    bool is_off_branch = false;
    bool is_midway = false;
    bool lacks_users_work = false;  // `files` is a commit of the task's, and not its work tree
};

// `may_leave_start` is false where the start is made up, so that only what builds on it can be restored.
Result<TaskWork> collect_work(const ImportContext& context, const protocol::OpenRepository& repository,
                              bool may_leave_start);

}  // namespace berm
