#pragma once

// A project's Compose files. Compose reads them, and sees no file or variable that a task would not get.

#include "task/store/project.hpp"

namespace berm {

struct ComposeFiles {
    std::vector<Path> files;  // relative to the project
    Composition content;
    std::string to_trust;  // its images and Dockerfiles, which are all that makes the host act
    std::string digest;
    Strings notices;
};

// The devcontainer's files come first, and then those of the `compose` setting. Nothing where there are none.
Result<std::optional<ComposeFiles>> read_compose_files(const Project& project, const Repository& checkout,
                                                       const Settings& settings, const Devcontainer* devcontainer);

// Gives a devcontainer the image and the variables of its own service.
void take_task_service(Devcontainer& devcontainer, const Composition& composition);

}  // namespace berm
