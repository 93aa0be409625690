#pragma once

// Turns the settings into a Plan: all that one sandbox may see and do.

#include "boundary/plan.hpp"
#include "settings/configuration.hpp"
#include "settings/settings.hpp"

namespace berm {

// What a sandbox gets where no setting says. A tier may have its own.
struct UsualSize {
    Bytes memory;
    Bytes disk;
};

struct PlanRequest {
    const Host& host;
    const Configuration& configuration;
    Strings command;
    Path project;
    Path directory;
    Path git_directory;
    bool is_attended = false;  // somebody may answer a question
    std::optional<Image> image;
    std::optional<UsualSize> usual_size;
};

// Refuses a project that holds the home or berm's own data.
Result<> check_project_place(const Host& host, const Path& project);

Result<Limits> plan_limits(const Settings& settings, const Path& data, const std::optional<UsualSize>& usual);

// The workspace is left for the caller to fill in.
Result<Plan> make_plan(const PlanRequest& request);

// What --carry and --copy name inside the project, relative to it.
Result<std::vector<Path>> requested_from_project(const Settings& settings, const Path& project);

}  // namespace berm
