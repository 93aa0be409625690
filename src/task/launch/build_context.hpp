#pragma once

// Names the state of the files that a Dockerfile can read, so that other edits cause no new build.

#include "boundary/view/globs.hpp"
#include "git/repository.hpp"

namespace berm {

// `patterns` are relative to the project, and each covers what lies beneath it.
Result<std::string> digest_of_sources(const Repository& repository, const ObjectId& commit, const Strings& patterns,
                                      const Globs& hidden);

}  // namespace berm
