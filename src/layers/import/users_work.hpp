#pragma once

// Tells the user's uncommitted work from the task's own, where the task saw that work as uncommitted.

#include "layers/import/task_work.hpp"

namespace berm {

// Changes `work` so that the commit of what the task left over can go on top of its head. Usually the task's commits
// are written anew on the commit of the user's work, so that they hold none of it. If the task was to commit that work,
// its commits stay as they are, and one of what remains uncommitted follows them. That stretch is then returned.
Result<std::optional<Work>> tell_users_work_apart(const ImportContext& context, const Given& given, TaskWork& work);

}  // namespace berm
