#pragma once

// A task's edits to the agent's ignored files in the project, such as CLAUDE.local.md. They reach neither the branch
// nor the next sandbox, which one round could otherwise steer. So a copy is kept for the user.

#include "task/store/task.hpp"

namespace berm {

// Notes the files as a sandbox was given them.
Result<> note_agent_files(const TaskFolder& folder, const std::vector<PlannedFile>& given);

// Copies those that the sandbox changed out of its layer, and those of `others` too. Returns the notice, if any.
Result<std::optional<std::string>> keep_agent_edits(const TaskFolder& folder, const Path& layer,
                                                    const std::vector<Path>& others);

}  // namespace berm
