#pragma once

// Finds a project's devcontainer.json, and tells whether the user has chosen it. No other is parsed for a task.

#include "task/store/project.hpp"

namespace berm {

struct DevcontainerFile {
    Devcontainer content;
    std::string text;  // with its Dockerfile's
};

// For `trust` and `init`: the file that a setting names, the one that was chosen before, or the project's usual one.
Result<std::optional<DevcontainerFile>> read_devcontainer(const Project& project, const Repository& checkout,
                                                          const Settings& settings);

// The file that tasks use. One that the user has not chosen only adds a notice to the configuration.
Result<std::optional<DevcontainerFile>> read_chosen_devcontainer(const Project& project, const Repository& checkout,
                                                                 Configuration& configuration);

// Has tasks use this exact text, with none of the rights that trust gives.
Result<> choose_devcontainer(const Project& project, const DevcontainerFile& file);

// Changes with the file, its Dockerfile and its local features.
std::string digest_of_devcontainer(const DevcontainerFile& file, const Path& project);

}  // namespace berm
