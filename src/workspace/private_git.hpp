#pragma once

#include "rules/plan.hpp"
#include "workspace/checkout.hpp"
#include "workspace/source_layer.hpp"

namespace berm {

// The files that make a source layer's .git a repository on `branch`, at `start`, with nothing secret in it. The
// user's own branch is there too where it is part of that history.
std::vector<PlannedFile> private_git_files(const Repository& repository, const SourceLayer& layer,
                                           const ObjectId& start, const std::string& branch,
                                           const Checkout* started_from);

// The user's name, for every repository in the sandbox.
PlannedFile system_git_config(const Repository& repository);

}  // namespace berm
