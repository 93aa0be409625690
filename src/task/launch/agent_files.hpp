#pragma once

// Joins an agent's files to the project: what git ignores there, what the user trusts, and the workspace.

#include "agents/project_view.hpp"
#include "task/store/project.hpp"

namespace berm {

Result<agents::ProjectView> view_for_agent(const Project& project, const Repository& checkout,
                                           const Settings& settings);

// Keeps a path that was put into a workspace off the task's branch.
void carry_as_ignored(const Path& path, Workspace& workspace);

// Adds the agent's ignored files to a workspace, so that git ignores them inside too. Where the task's commit has
// something in a file's way, the file is left out.
void add_agent_files(const std::vector<PlannedFile>& files, Workspace& workspace);

// For `berm trust`: the paths that the project's files for agents name, and that git does not have.
struct AgentPathsToTrust {
    std::vector<Path> named;
    std::string text;  // to store, with the paths that are trusted already
    bool is_trusted = true;
};
Result<AgentPathsToTrust> agent_paths_to_trust(const Project& project, const Settings& settings);

}  // namespace berm
