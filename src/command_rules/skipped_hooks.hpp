#pragma once

// Recognises a git command that commits in the project without its hooks, so that `merge` can say so.

#include "command_rules/judge.hpp"

namespace berm {

bool skips_git_hooks(const Exec& exec, const CommandRules& rules);

}  // namespace berm
