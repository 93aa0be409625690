#pragma once

#include "boundary/plan.hpp"
#include "layers/base_branches.hpp"
#include "layers/source_layer.hpp"

namespace berm {

// The files that make a source layer's .git a repository on `branch`, at `start`, with nothing secret in it.
std::vector<PlannedFile> private_git_files(const Repository& repository, const SourceLayer& layer,
                                           const ObjectId& start, const std::string& branch, const BaseBranches& bases);
// Two parts of those: the settings that shape a commit, and the user's own ignore rules.
std::string config_without_filters(const GitConfig& config);
std::string personal_ignore_rules(const Repository& repository);

// The user's name, for every repository in the sandbox.
PlannedFile system_git_config(const Repository& repository);

}  // namespace berm
