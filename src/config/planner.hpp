#pragma once

#include "config/host.hpp"
#include "config/options.hpp"

namespace berm {

struct PlanRequest {
    const Host& host;
    const Options& options;
    Strings command;
    Path project;
    Path directory;
    Path git_directory;
};

// Refuses a project that holds the home or berm's own data.
Result<> check_project_place(const Host& host, const Path& project);

// Checks every option and turns it into a plan. The workspace is left for the caller to fill in.
Result<Plan> make_plan(const PlanRequest& request);

// What --carry and --copy name inside the project, relative to it.
Result<std::vector<Path>> requested_from_project(const Options& options, const Path& project);

}  // namespace berm
