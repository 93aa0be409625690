#pragma once

// Runs `docker compose config` in confinement, on copies of the files that it may read.

#include "base/files.hpp"

namespace berm::images {

struct ComposeInput {
    Path project;
    std::vector<Path> named;         // the Compose files, in order; relative to the project
    std::vector<PlannedFile> files;  // those, and all others that Compose may read
    Strings variables;               // NAME=VALUE
};

struct ComposeOutput {
    Path copy;  // Compose's paths begin with this, before the project's own
    std::string json;
    Strings unset_variables;
};

// Looks on the PATH, and then where Docker looks for its plugins.
Result<Path> find_compose();

// An `env_file` of the project's that is not among the files is taken as empty.
Result<ComposeOutput> run_compose(const ComposeInput& input, const Path& scratch);

}  // namespace berm::images
