#pragma once

// The files that make a source layer's .git a repository of the task's own, with nothing secret in it.

#include "boundary/plan.hpp"
#include "layers/base_branches.hpp"
#include "layers/source_layer.hpp"

namespace berm {

// The repository is on `branch`, at `start`.
std::vector<PlannedFile> private_git_files(const Repository& repository, const SourceLayer& layer,
                                           const ObjectId& start, const std::string& branch, const BaseBranches& bases);

// The user's name, for every repository in the sandbox.
PlannedFile system_git_config(const Repository& repository);

}  // namespace berm
