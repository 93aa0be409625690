#pragma once

// Reports the paths outside the project that its files name, and shows a task those that the user has trusted.

#include "task/store/project.hpp"
#include "task/tools/named_paths.hpp"
#include "task/tools/toolbox.hpp"

namespace berm::tools {

// Each layer is searched once.
std::vector<NamedPath> paths_named_in_layers(const WorkspacePlan& workspace, const Path& project);

// Names those that exist on the host, and that the task does not see.
Strings notices_on_outside(const Plan& plan, const Host& host, const std::vector<NamedPath>& named);

struct PathsToTrust {
    std::vector<std::pair<std::string, std::string>> named;  // a file of the project, and what it names
    std::string text;                                        // what is stored, once they are trusted
    bool is_trusted = false;
};
Result<PathsToTrust> paths_to_trust(const Project& project, const Settings& settings);

void add_trusted_paths(Toolbox& box, std::string_view trusted);

}  // namespace berm::tools
